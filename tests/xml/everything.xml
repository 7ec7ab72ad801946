<?xml version="1.0" encoding="UTF-8"?>
<tasks service="billing" zone="Asia/Shanghai" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:noNamespaceSchemaLocation="../../docs/tasks.xsd">
  <task name="report" class="billing.Report" concurrency="unlimited" recover="true" host="10.0.0.7">
    <desc>昨日报表</desc>
    <param name="region" value=" east &amp; west "/>
    <param name="query"><![CDATA[total > 0]]></param>
  </task>
  <task name="backup" concurrency="2" overlap="replace" timeout="1h" retries="3" backoff="10s..5m">
    <command shell="/bin/bash" dir="data" user="backup" uninstall-status="78">
      ./backup.sh &amp;&amp; sync
    </command>
    <env name="LEVEL" value="9"/>
  </task>
  <task name="prize">
    <http method="POST" url="http://127.0.0.1:9000/prize?a=1&amp;b=2">
      <url>http://127.0.0.1:9001/prize</url>
      <header name="Authorization" value="Bearer ${env:TOKEN}"/>
      <body>{"draw": 1}</body>
    </http>
  </task>

  <timer name="nightly" priority="9" zone="Europe/Berlin" start="2027-03-01T00:00:00" misfire="fire-all"
         calendar="holidays,nights" jitter="30s">
    <desc>Before the offices open</desc>
    <daily>02:30:00</daily>
    <end>2028-03-01T00:00:00Z</end>
    <task-ref ref="backup"/>
    <param name="kind" value="full"/>
  </timer>
  <timer><cron>0 4,7 * * *</cron><task-ref ref="report"/></timer>
  <timer><at>2027-03-01T09:00:00Z</at><task-ref ref="report"/></timer>
  <timer>
    <delay from="startup">5m</delay>
    <repeat-interval>1m</repeat-interval>
    <repeat-count>3</repeat-count>
    <task-ref ref="prize"/>
  </timer>
  <timer><calendar-interval>2 weeks</calendar-interval><task-ref ref="report"/></timer>
  <timer><daily-window every="15m" from="09:00" to="17:00" on="mon-fri"/><task-ref ref="prize"/></timer>
  <timer><fixed-delay>30s</fixed-delay><task-ref ref="prize"/></timer>
  <timer><after task="backup" outcome="failed"/><task-ref ref="report"/></timer>
  <timer><schedule>every 1h</schedule><task-ref ref="prize"/></timer>

  <calendar name="holidays" zone="Asia/Shanghai" base="weekends">
    <dates>
      2027-01-01,
      2027-02-06..2027-02-12
      2027-04-05
    </dates>
    <annual>12-25</annual>
    <monthdays>1,L</monthdays>
    <workdays>2027-02-14</workdays>
  </calendar>
  <calendar name="weekends"><weekdays>sat, sun</weekdays></calendar>
  <calendar name="nights">
    <daily>22:00-02:00</daily>
    <only>01:00-23:00</only>
    <cron>* * 12 * * ?</cron>
  </calendar>
</tasks>
