<?xml version="1.0"?>
<ruleset name="callmap">
    <rule ref="PSR12"/>
</ruleset>
