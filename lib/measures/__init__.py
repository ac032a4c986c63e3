"""Lead time and adherence: measures of how the work goes, as functions of events."""
