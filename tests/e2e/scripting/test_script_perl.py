"""Perl handlers."""

import subprocess

import pytest

from support.scripting import script_file


def test_arguments_of_each_handler(run, demo):
    result = run(r"""
        use Perf::Trace::Context;
        use Perf::Trace::Core;
        use Perf::Trace::Util;
        use POSIX 'floor';
        sub trace_begin { print "@ARGV ", floor(avg(7, 2)), nsecs_str(nsecs(1, 5)), "\n" }
        sub trace_unhandled {
            my ($name, $context, @rest) = @_;
            my $sectors = join ',', unpack 'S2', pop @rest;
            print "$name @rest[0 .. 4, 6 .. 9] $sectors ", common_pc($context), symbol_str($name, 'result', 0), "\n";
        }
        sub process_event { print join(' ', unpack('L', $_[1]), (unpack 'Q l l Q9 L', $_[2])[0, 7, 12]), "\n" }
    """, "a", "b", language="perl")
    assert result.stdout.splitlines()[:4] == [
        "a b 3    1.000000005", f"0 {demo.parse} 500 0", "demo::request 3 2 5 10 app /etc/motd 5 0 4096 3,4 2OK",
        f"2 {demo.parse} 1 3"]


def test_agrees_with_perf(as_perf, fixed_demo):
    fixed_demo.recording().write()
    text = r"""
        use lib "$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib";
        use Perf::Trace::Core;
        sub demo::request {
            my $without_sign = $_[10] & 0xffffffff;
            print "@_[0, 2 .. 6, 8, 9] $without_sign $_[11] ", flag_str($_[0], 'mode', $_[9]), "\n";
        }
        sub process_event { print unpack('H*', $_[0] . substr($_[1], 0, 128) . substr($_[2], 0, 136) . $_[3]), "\n" }
    """
    as_perf.prints("script", "-s", script_file(text, "perl"))


@pytest.mark.parametrize("text, status, output", [
    ("sub process_event { print qq(once\\n); die 'broken' }", 1, "once\nbroken at script.pl line 2.\nbrisk: "),
    ("sub process_event { print qq(once\\n); exit 3 } END { print qq(END\\n) }", 3, "once\nEND\n"),
    ("print qq(once\\n); exit 0;", 0, "once\n"),
    ("die qq(usage\\n);", 1, "usage\nbrisk: script.pl died\n"),
    ("sub {", 1, "Missing right curly"),
])
def test_ending_early(run, text, status, output):
    result = run("sub trace_end { print 'trace_end' }\n" + text, language="perl", status=status,
                 stderr=subprocess.STDOUT)
    assert result.stdout.startswith(output) and "trace_end" not in result.stdout


def test_no_handler(run):
    message = run("use POSIX (); sub helper {}", language="perl", status=1).stderr
    assert "has no handler" in message and "demo::request" in message


def test_a_signal_handler(run):
    text = "$SIG{USR1} = sub { print 'signal' }; sub process_event { kill USR1 => $$; 1 for 1 .. 9 }"
    assert run(text, "--jobs", 4, language="perl").stdout == "signal" * 5
