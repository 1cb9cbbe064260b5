#!/bin/sh
set -eu

mkdir -p wheel/hello-1.dist-info
echo 'def main(): print("hello from a wheel")' >wheel/hello.py
cd wheel/hello-1.dist-info
printf 'Metadata-Version: 2.1\nName: hello\nVersion: 1\n' >METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
printf '[console_scripts]\nhello = hello:main\n' >entry_points.txt
touch RECORD
cd ..
python3 -m zipfile -c ../hello-1-py3-none-any.whl ./*

python3 -m venv ~/venv
~/venv/bin/pip install --quiet --no-index --find-links /tmp hello
~/venv/bin/hello
