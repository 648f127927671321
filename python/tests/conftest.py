import os
from pathlib import Path

# The engine of this checkout, which `npm run build` makes.
os.environ.setdefault("GODWIT_COMMAND", str(Path(__file__).parents[2] / "dist/cli/main.js"))
