<?xml version="1.0" encoding="UTF-8"?>
<!-- The detent service watches this file. Its commands run as the user "detent", in this folder unless they
     name another; dir="~" is /var/lib/detent, where that user can write.
     Check a change first:  detent check /etc/detent/tasks.xml
     See what is going on:  sudo -u detent DETENT_DB=/var/lib/detent/tasks.db detent list -->
<tasks>
  <task name="example">
    <desc>It has no timer, so it runs only when it is fired by hand</desc>
    <command dir="~">date</command>
  </task>
  <!--
  <timer><daily>02:30</daily><task-ref ref="example"/></timer>
  -->
</tasks>
