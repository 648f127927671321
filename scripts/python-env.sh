#!/usr/bin/env bash
# Usage: scripts/python-env.sh NAME REQUIREMENTS...
# Makes the Python environment of that name in Godwit's cache, unless it is up to date, and prints its folder.
set -euo pipefail
folder="${XDG_CACHE_HOME:-$HOME/.cache}/godwit/python/$1"
shift
wanted="$(python3 --version && cat "$@")"
if [[ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]]; then
  rm -rf "$folder"
  if command -v uv >/dev/null; then
    uv venv --quiet --python python3 "$folder"
    uv pip install --quiet --python "$folder" "${@/#/--requirement=}"
  else
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "${@/#/--requirement=}"
  fi >&2
  echo "$wanted" >"$folder/installed"
fi
echo "$folder"
