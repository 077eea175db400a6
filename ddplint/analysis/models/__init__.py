"""What calls into Python and libraries mean. A model sees one call, through `context.Call`."""
