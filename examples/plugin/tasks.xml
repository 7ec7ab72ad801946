<?xml version="1.0" encoding="UTF-8"?>
<tasks>
  <task name="greet" class="example.Greeter">
    <param name="who" value="world"/>
  </task>
  <timer>
    <repeat-interval>2s</repeat-interval>
    <task-ref ref="greet"/>
  </timer>
</tasks>
