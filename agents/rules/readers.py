"""The programs that only read and search, each with the options under which that holds.

Options are listed, not excluded: a new one may run a program or follow links, and most can be abbreviated.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    # The letters that stand alone, and those that take a value.
    flags: str = ""
    valued: str = ""
    # Whole names, with spaces between them. `*` is for a program with no option that could do harm.
    long: str = ""

    def values_in(self, arguments: list[str]) -> list[str] | None:
        """Return every text that may name a file, or None if an option is not listed."""
        values = list(arguments)
        for each in arguments:
            if each.startswith("--"):
                name, _equals, value = each[2:].partition("=")
                if name.strip("-") and self.long != "*" and name not in self.long.split():
                    return None
                values.append(value)
            elif each.startswith("-") and (rest := each[1:].lstrip(f"{self.flags}0123456789")):
                if rest[0] not in self.valued:
                    return None
                values += [rest[1:], rest[1:].removeprefix("=")]
        return values


MATCHING = (
    "regexp ignore-case invert-match word-regexp line-regexp fixed-strings count files-with-matches "
    "files-without-match only-matching quiet line-number with-filename no-filename after-context before-context "
    "context max-count color text null no-messages line-buffered"
)
GREP = Options(
    "EFGPHIabchilLnoqrsvwxzZ",
    "ABCemf",
    f"{MATCHING} extended-regexp perl-regexp recursive include exclude exclude-dir binary-files",
)
READERS = {
    "cat": Options("AbeEnstTuv", long="*"),
    "head": Options("qvz", "cn", "*"),
    "tail": Options("qvzr", "cn", "lines bytes quiet"),
    "nl": Options("p", "bnsvw", "*"),
    "wc": Options("clmwL", long="bytes chars lines words"),
    "cut": Options("nsz", "bcdf", "*"),
    "ls": Options("AFGRSTXacdfghiklmnoprstuvx", "I", "all almost-all color classify group-directories-first sort"),
    # Its letters take the next word as their value, and the rest of their own word as more options.
    "tree": Options("CFILPadfhips", long="dirsfirst gitignore noreport prune"),
    "du": Options("achkmsx", "d", "max-depth summarize human-readable exclude"),
    "stat": Options("tx", "cf", "*"),
    "file": Options("bi", long="brief mime mime-type"),
    "realpath": Options("emqs"),
    "readlink": Options("efmn"),
    "diff": Options("BNabciquwy", "U", "brief unified color"),
    "cmp": Options("bls"),
    "sort": Options("MRVbdfghinrsuz", "kt", "reverse unique numeric-sort key"),
    "uniq": Options("cdiu", long="count"),
    "column": Options("t", "s"),
    "jq": Options("CMRSacejnrs", long="raw-output compact-output slurp sort-keys arg argjson tab"),
    "sed": Options("Enr", long="quiet"),
    "grep": GREP,
    "egrep": GREP,
    "rg": Options(
        "FHINPSUabchilnopqsuvwx.",
        "ABCEMTdefgjmrt",
        f"{MATCHING} files glob iglob type type-not type-list hidden no-ignore no-ignore-vcs smart-case case-sensitive "
        "multiline multiline-dotall pcre2 heading no-heading no-line-number column json vimgrep stats sort sortr "
        "max-depth max-columns max-filesize count-matches replace trim pretty",
    ),
}
# These open no file, whatever their arguments.
INERT = frozenset({"echo", "true", "false", "pwd", "sleep", "tr", "basename", "dirname", "which", "uname", "whoami"})
# A file that is named like an option could have these write or run something.
RISKY_WITH_GLOBS = frozenset({"rg", "find", "sed", "sort", "uniq", "tree", "file", "git"})
FIND = re.compile(
    r"-(i?name|i?path|i?regex|regextype|type|(max|min)depth|depth|not|a|and|o|or|prune|print0?|printf|ls|quit|empty"
    r"|size|[acm](time|min)|newer|perm|user|group|executable|readable|xdev|P|E|\d+\w?)"
)
# A part of sed's script between slashes. A bracket in it must not hide the slash that ends it.
SED_TEXT = r"(?:[^/\\\n\[]|\\[^\nc]|\[\^?+[^/\\\n\[\]]+\])*+/"
SED_ADDRESS = rf"(?:\+?\d+|\$|/{SED_TEXT})"
SED_COMMAND = rf" *(?:{SED_ADDRESS}(?:,{SED_ADDRESS})?)? *(?:[pdq=]|s/{SED_TEXT}{SED_TEXT}[gpI\d]*) *"
SED_SCRIPT = re.compile(rf"{SED_COMMAND}(?:;{SED_COMMAND})*;?")
# With these jq reads the agent's variables, or files that no argument names.
JQ_REACH = re.compile(r"\b(env|ENV|import|include|modulemeta)\b")


def is_known(program: str) -> bool:
    return program in READERS or program in INERT or program in ("find", "test")


def files_read_by(program: str, arguments: list[str]) -> list[str] | None:
    """Return the arguments that may name files, or None if the command may do more than read those."""
    operands = [each for each in arguments if each == "-" or not each.startswith("-")]
    match program:
        case _ if program in INERT:
            return []
        case "find":
            return arguments if all(FIND.fullmatch(each) for each in arguments if each.startswith("-")) else None
        case "test":
            return arguments[1:] if len(arguments) == 2 and re.fullmatch("-[defrsxL]", arguments[0]) else None
        case "sed" if operands and SED_SCRIPT.fullmatch(operands[0]) and "--" not in arguments:
            arguments = arguments.copy()
            arguments.remove(operands[0])
        case "sed":
            return None
        case "uniq" if len(operands) > 1 or "--" in arguments or (operands and operands != arguments[-1:]):
            return None  # It writes to its second.
        case "jq" if any(map(JQ_REACH.search, arguments)):
            return None
        case "cut" | "sort" | "column":  # A slash to split at is not the root folder.
            delimiter = "-t" if program == "sort" else "-s" if program == "column" else "-d"
            arguments = [each for each in arguments if each != f"{delimiter}/"]
    return READERS[program].values_in(arguments) if program in READERS else None
