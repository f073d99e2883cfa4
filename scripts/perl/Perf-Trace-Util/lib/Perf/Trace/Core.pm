package Perf::Trace::Core;

# Names for the flags and symbols in tracepoint fields. brisk calls the define_ functions before any handler.

use strict;
use warnings;
use Exporter 'import';

our @EXPORT = qw(flag_str symbol_str trace_flag_str define_flag_field define_flag_value define_symbolic_field
    define_symbolic_value dump_flag_fields dump_symbolic_fields);
our %EXPORT_TAGS = (all => \@EXPORT);

my (%flags, %symbols);    # by event and field
my %interrupt_flags =
    (0 => 'NONE', 1 => 'IRQS_OFF', 2 => 'IRQS_NOSUPPORT', 4 => 'NEED_RESCHED', 8 => 'HARDIRQ', 16 => 'SOFTIRQ');

sub define_flag_field     { $flags{ $_[0] }{ $_[1] }{delimiter}        = $_[2]; return }
sub define_flag_value     { $flags{ $_[0] }{ $_[1] }{names}{ $_[2] }   = $_[3]; return }
sub define_symbolic_field { $symbols{ $_[0] }{ $_[1] }{names}        //= {};    return }
sub define_symbolic_value { $symbols{ $_[0] }{ $_[1] }{names}{ $_[2] } = $_[3]; return }

sub name_bits {
    my ($value, $names, $delimiter) = @_;
    my @found;

    return $names->{0} unless $value;
    for my $bits (sort { $a <=> $b } map { 0 + $_ } keys %$names) {
        next unless $bits && ($value & $bits) == $bits;
        push @found, $names->{$bits};
        $value ^= $bits;
    }
    return @found ? join($delimiter ? " $delimiter " : '', @found) : undef;
}

sub flag_str {
    my ($event, $field, $value) = @_;
    my $table = ($flags{$event} // {})->{$field} // {};

    return name_bits($value, $table->{names} // {}, $table->{delimiter});
}

sub symbol_str {
    my ($event, $field, $value) = @_;

    return (($symbols{$event} // {})->{$field} // {})->{names}{$value};
}

sub trace_flag_str { return name_bits($_[0], \%interrupt_flags, '|') }

sub dump_tables {
    my ($events) = @_;

    for my $event (sort keys %$events) {
        print "event $event:\n";
        for my $field (sort keys %{ $events->{$event} }) {
            my $table = $events->{$event}{$field};

            print "    field: $field:\n";
            print "        delim: $table->{delimiter}\n" if defined $table->{delimiter};
            print "        value $_: $table->{names}{$_}\n" for sort { $a <=> $b } keys %{ $table->{names} };
        }
    }
    return;
}

sub dump_flag_fields     { return dump_tables(\%flags) }
sub dump_symbolic_fields { return dump_tables(\%symbols) }

1;
