"""Print pip constraints that hold each dependency to the lowest version that we declare."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["s3"]:
    name, version = requirement.partition(",")[0].split(">=")
    print(f"{name.partition('[')[0]}=={version}")
