<tasks service="shop" zone="Europe/Berlin">
  <calendar name="weekends"><weekdays>sat, sun</weekdays></calendar>

  <task name="export" host="elsewhere" concurrency="unlimited" overlap="skip" timeout="90m" retries="4"
        backoff="0s..5m" recover="true">
    <desc>Every option of a command</desc>
    <command shell="/bin/bash" dir="out" user="nobody" uninstall-status="3">./export.sh</command>
    <env name="LANG" value="C"/>
    <param name="region" value="東"/>
    <param name="blank" value=""/>
  </task>
  <timer name="nightly" zone="Asia/Shanghai" priority="0" start="2027-01-01T00:00:00Z" end="2099-01-01T00:00:00Z"
         misfire="fire-once" calendar="weekends" jitter="90s">
    <desc>Every option of a timer</desc>
    <cron>30 2 * * *</cron>
    <task-ref ref="export"/>
    <param name="full" value="yes"/>
  </timer>

  <task name="call" host="elsewhere" concurrency="3" overlap="replace" backoff="30s">
    <http method="post">
      <url>http://127.0.0.1:9/a</url>
      <url>http://127.0.0.1:9/b</url>
      <header name="X-Key" value="${env:KEY}"/>
      <body>{"a": 1}</body>
    </http>
  </task>
  <timer><daily>09:00</daily><task-ref ref="call"/></timer>
  <timer><daily>17:00</daily><task-ref ref="call"/></timer>

  <task name="hourly" class="log"><param name="message" value="hello"/></task>
  <timer><repeat-interval>1h</repeat-interval><task-ref ref="hourly"/></timer>
  <task name="next" class="noop"/>
  <timer><after task="hourly"/><task-ref ref="next"/></timer>
  <task name="flaky" retries="1" backoff="1d"><command>echo no luck; exit 3</command></task>
  <timer><delay>0s</delay><task-ref ref="flaky"/></timer>
  <task name="cut-off"><command>sleep 100</command></task>
  <timer><delay>0s</delay><task-ref ref="cut-off"/></timer>
</tasks>
