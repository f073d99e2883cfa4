package Perf::Trace::Context;

# The fields that every tracepoint has, but that handlers are not given. common_field is built into brisk.

use strict;
use warnings;
use Exporter 'import';

our @EXPORT      = qw(common_pc common_flags common_lock_depth);
our %EXPORT_TAGS = (all => \@EXPORT);

sub common_pc         { return common_field($_[0], 'common_preempt_count') }
sub common_flags      { return common_field($_[0], 'common_flags') }
sub common_lock_depth { return common_field($_[0], 'common_lock_depth') }

1;
