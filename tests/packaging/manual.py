"""Writes the man pages, from the programs' --help and from docs/reference.md."""
import re

from harness.support import BUILD, SOURCE, run

FOLDER = SOURCE / "docs/man"
NAMES = {"warmwire": 1, "warmwire.conf": 5, "warmwired": 8}

CONFIG_SYNTAX = """\
The file has sections, each with lines of the form `key = value`. Comments begin with `#`. Letter \
case, spaces and quotes make no difference. In sizes `K`, `M` and `G` are binary, and `KB`, `MB` \
and `GB` decimal. Rates are decimal bits a second, such as `10Mbit`. Times are `200ms`, `10m` or \
`90d`. `warmwired --check --config FILE` checks a file, and SIGHUP reloads it."""

FILES = {"/etc/warmwire/warmwire.conf": "the configuration of the service",
         "/var/lib/warmwire/": "the service's store",
         "~/.local/state/warmwire/": "a user's store, unless `XDG_STATE_HOME` is set"}


def roff(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", re.sub("`([^`]*)`", r"\\fB\1\\fR", text))


def item(term, meaning):
    return [".TP", roff(term), roff(meaning)]


def page(name, summary, body):
    others = ",\n".join(f".BR {other} ({NAMES[other]})" for other in NAMES if other != name)
    return "\n".join([
        r'.\" Written by "make update-reference".',
        f'.TH {name.upper()} {NAMES[name]} "" Warmwire', ".nh", ".ad l",
        ".SH NAME", rf"{name} \- {summary}", *body, ".SH SEE ALSO", others, ".PP",
        "The manual is in the folder docs of the source, or in /usr/share/doc/warmwire.", ""])


class Help:
    def __init__(self, program, *command):
        top, self.bottom = run(BUILD / program, *command, "--help").stdout.split("\nExamples:\n")
        self.usage, self.summary = re.match(r"Usage: (.*)\n(.*)", top).groups()
        rows = re.findall(r"(?m)^  (\S+(?: \S+)?)  +(.*)", top)
        self.options = [row for row in rows if row[0].startswith("-")]
        self.commands = [name for name, _ in rows if not name.startswith("-")]
        self.examples = re.findall(r"(?m)^  (.*)", self.bottom)
        self.remark = self.bottom.splitlines()[-1]

    def describe_options(self, known=()):
        return [line for option, meaning in self.options if (option, meaning) not in known
                for line in item(re.sub(r"^\S+", r"`\g<0>`", option), meaning)]

    def show_examples(self):
        return [".PP", ".RS 2", ".EX", *map(roff, self.examples), ".EE", ".RE"]


def client_page():
    whole = Help("warmwire")
    body = [".SH SYNOPSIS", roff(whole.usage), ".SH DESCRIPTION",
            roff("A client of `warmwired`. A SWEEP is an id, a file that `--json` or another tool "
                 "wrote, or `-` for standard input. Files need no daemon."),
            ".SH OPTIONS", *whole.describe_options(), ".SH COMMANDS"]
    for command in whole.commands:
        own = Help("warmwire", command)
        body += [f".SS {roff(own.usage)}", roff(own.summary),
                 *own.describe_options(known=whole.options), *own.show_examples()]
    body += [".SH EXIT STATUS", whole.remark.removeprefix("Exit status: "),
             roff("`check` has its own.")]
    return page("warmwire", "measure links, and look at the results", body)


def daemon_page():
    whole = Help("warmwired")
    return page("warmwired", "keep links warm, and measure them", [
        ".SH SYNOPSIS", roff(whole.usage), ".SH DESCRIPTION", roff(whole.summary),
        "It serves a page at /, metrics at /metrics, and an API that /api/v1/openapi.json "
        "describes.", whole.remark,
        ".SH OPTIONS", *whole.describe_options(), ".SH EXAMPLES", *whole.show_examples()[1:],
        ".SH FILES", *(line for file in FILES.items() for line in item(*file)),
        ".SH EXIT STATUS", "0 after SIGTERM or SIGINT, 1 for a failure, 2 for a wrong option or "
        "configuration."])


def config_page():
    body = [".SH DESCRIPTION", roff(CONFIG_SYNTAX)]
    for part in (SOURCE / "docs/reference.md").read_text().split("\n## ")[1:]:
        title = part.splitlines()[0]
        if not title.startswith(("Keys", "Settings", "Fields")):
            continue
        body.append(f".SH {roff(title.replace('`', '').upper())}")
        for row in re.findall(r"(?m)^\| (`.*) \|$", part):
            name, default, *values, meaning = map(str.strip, row.split("|"))
            details = "; ".join(filter(None, (*values, default and f"by default {default}")))
            body += item(f"{name} ({details})" if details else name, meaning)
    return page("warmwire.conf", "the configuration of warmwired", body)


def pages():
    return {FOLDER / "warmwire.1": client_page(), FOLDER / "warmwire.conf.5": config_page(),
            FOLDER / "warmwired.8": daemon_page()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        file.write_text(text)
