"""All that knows the pixel CLI: its calls in transcripts, its action logs, its binary, and replaying a call."""
