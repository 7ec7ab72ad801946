<?xml version="1.0" encoding="UTF-8"?>
<!-- Start it with:  detent run examples/tasks.xml
     Every job here is harmless. Edit this file while it runs, and the change applies at once. -->
<tasks>
  <task name="hello" class="log">
    <desc>The built-in class "log" writes a line to the scheduler's log</desc>
    <param name="message" value="Hello from Detent"/>
  </task>
  <timer>
    <repeat-interval>5s</repeat-interval>
    <task-ref ref="hello"/>
  </timer>

  <task name="disk-space" timeout="10s">
    <desc>A shell command. See what it printed: detent runs disk-space --output</desc>
    <command>df -h .</command>
  </task>
  <timer>
    <cron>*/10 * * * * ?</cron>
    <task-ref ref="disk-space"/>
  </timer>

  <task name="flaky" retries="2" backoff="1s">
    <desc>Fails on its first attempt, on purpose, and succeeds when it is retried</desc>
    <command>[ "$DETENT_ATTEMPT" -gt 1 ] || { echo "not this time" >&amp;2; exit 1; }</command>
  </task>
  <timer>
    <delay>3s</delay>
    <repeat-interval>1m</repeat-interval>
    <task-ref ref="flaky"/>
  </timer>

  <task name="cheer" class="log">
    <desc>Follows another task's outcome</desc>
    <param name="message" value="flaky got there in the end"/>
  </task>
  <timer>
    <after task="flaky" outcome="succeeded"/>
    <task-ref ref="cheer"/>
  </timer>

  <task name="report">
    <desc>One task, two timers. Try it now: detent fire report --wait</desc>
    <command>echo "Report for the $region region, due $DETENT_SCHEDULED_TIME"</command>
    <param name="region" value="whole"/>
  </task>
  <timer name="report-east" zone="Asia/Shanghai">
    <cron>0 9 * * MON-FRI</cron>
    <param name="region" value="east"/>
    <task-ref ref="report"/>
  </timer>
  <timer name="report-west" zone="America/New_York">
    <daily>17:30</daily>
    <param name="region" value="west"/>
    <task-ref ref="report"/>
  </timer>
</tasks>
