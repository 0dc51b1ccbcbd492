"""Writes the table of docs/reference.md from the settings: python -m scripts.reference"""

import re
from pathlib import Path

from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of

PAGE = Path(__file__).parents[1] / "docs/reference.md"
HEAD = "| Setting | Flag | Default | HTTP | Meaning |\n|---|---|---|---|---|\n"


def table():
    options = {option.name: option for option in options_of(Settings)}
    rows = []
    for name, field in Settings.model_fields.items():
        if field.description:
            option = options.get(name)
            flag = f"`{option.flags[0]}`" if option else ""
            default = str(field.default).lower() if isinstance(field.default, int | float) else ""
            remote = "yes" if option and option.is_remote else ""
            rows.append(f"| `{name}` | {flag} | {default} | {remote} | {field.description} |\n")
    return HEAD + "".join(rows)


if __name__ == "__main__":
    old = re.compile(re.escape(HEAD) + r"(?:\|.*\n)*")
    PAGE.write_text(old.sub(lambda _: table(), PAGE.read_text("utf-8")), "utf-8")
