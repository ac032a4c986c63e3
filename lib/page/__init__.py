"""`--html FILE`: each report as one offline page, drawn from its JSON document."""
