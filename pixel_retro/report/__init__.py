"""What every report is drawn with: terminal, HTML, charts, phrases and coverage. It knows no finding."""

from typing import Any

Document = dict[str, Any]
