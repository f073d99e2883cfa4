package Perf::Trace::Util;

# Times in nanoseconds, and other small helpers.

use strict;
use warnings;
use Exporter 'import';

our @EXPORT      = qw(avg nsecs nsecs_secs nsecs_nsecs nsecs_usecs nsecs_str print_nsecs clear_term);
our %EXPORT_TAGS = (all => \@EXPORT);

use constant SECOND => 1_000_000_000;

sub avg         { return $_[0] / $_[1] }
sub nsecs       { return $_[0] * SECOND + $_[1] }
sub nsecs_nsecs { return $_[0] % SECOND }
sub nsecs_secs  { return ($_[0] - nsecs_nsecs($_[0])) / SECOND }
sub nsecs_usecs { return int($_[0] / 1000) }
sub nsecs_str   { return sprintf '%5u.%09u', nsecs_secs($_[0]), nsecs_nsecs($_[0]) }
sub print_nsecs { return print nsecs_str($_[0]) }
sub clear_term  { return print "\e[H\e[2J" }

1;
