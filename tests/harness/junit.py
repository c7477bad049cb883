"""JUnit XML, as a parser of that format reads it."""
from junitparser import JUnitXml, junitparser

# Debian 11's would escape each attribute again as it is read.
junitparser.escape = str

# Markup, and a character that is sound UTF-8 but none of XML's.
HOSTILE = "\"/><testcase name='x'/>]]><!-- &amp; \uffff é"
AS_SHOWN = HOSTILE.replace("\uffff", "?")


def suites(text):
    """Each is checked to have the cases that it says it has."""
    found = list(JUnitXml.fromstring(text.encode() if isinstance(text, str) else text))
    for suite in found:
        kinds = [result_of(case) for case in suite]
        assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (
            len(kinds), *map(kinds.count, ("failure", "error", "skipped")))
    return found


def result_of(case):
    (kind,) = [type(result).__name__.lower() for result in case.result] or ["passed"]
    return kind


def results(text):
    """Of the only suite, by class and name."""
    (suite,) = suites(text)
    found = {(case.classname, case.name): result_of(case) for case in suite}
    assert len(found) == suite.tests
    return found


def properties(suite):
    return {each.name: each.value for each in suite.properties()}
