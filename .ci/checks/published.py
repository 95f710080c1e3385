"""Prints a line for each crate that is published: its name, its version and its features."""

import json
import subprocess

metadata: bytes = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version", "1"])
for package in json.loads(metadata)["packages"]:
    if package["publish"] != []:
        print(package["name"], package["version"], *(name for name in package["features"] if name != "default"))
