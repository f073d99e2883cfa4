"""Reading what annotate prints, and what objdump says of a function."""

import re

from support.tools import Program


def instructions(path, function, objdump="objdump"):
    """The function's (address, text) pairs."""
    text = Program.find(objdump)("-dz", "--no-show-raw-insn", f"--disassemble={function}", path)
    return [(int(address, 16), rest) for address, rest in re.findall(r"(?m)^ *([0-9a-f]+):\t(.*)$", text)]


def instruction_rows(text):
    """The lines of --stdio that are instructions, as (address, [value by event], text)."""
    rows = re.findall(r"(?m)^((?: +[\d.]+)+) : +([0-9a-f]+): +(.*)$", text)
    return [(int(address, 16), [float(value) for value in values.split()], rest) for values, address, rest in rows]


def sampled(text):
    """The values of each address that has any."""
    return {address: values for address, values, _ in instruction_rows(text) if any(values)}
