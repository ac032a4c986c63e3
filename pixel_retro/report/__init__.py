"""What every report is drawn with: terminal, HTML, charts, phrases and coverage. It knows no finding."""

from collections.abc import Mapping
from typing import Any

Document = dict[str, Any]
AnyReport = Mapping[str, Any]  # accepts any TypedDict
