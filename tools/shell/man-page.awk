# Turns the output of `vramsim --help`, and then of each `vramsim COMMAND --help`, into a man page.
# The sections that the help does not give are in man-page.tail.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function begin(name) {
    if (part == "usage" || part == "example")
        print ".fi"
    part = name
}

BEGIN {
    print ".TH VRAMSIM 1 \"\" \"vramsim " version "\""
    print ".SH NAME"
    print "vramsim \\- replay GPU allocation traces against allocator policies"
}

/^Usage:$/ {
    begin("usage")
    if (++helps == 2)
        print ".SH COMMANDS"
    wants_heading = 1
    next
}

/^(Commands|Flags):$/ {
    begin("list")
    next
}

/^Example:$/ {
    begin("example")
    print ".PP\nExample:\n.PP\n.nf"
    next
}

/^$/ {
    if (part == "usage" && helps == 1)
        print ".SH DESCRIPTION"
    else if (part != "example")
        print ".PP"
    begin("prose")
    next
}

part == "usage" && wants_heading {
    print (helps == 1 ? ".SH SYNOPSIS" : ".SS " $2)
    print ".nf"
    wants_heading = 0
}

part == "usage" {
    sub(/^ +/, "")
    print ".B " escaped($0)
    next
}

part == "list" {
    sub(/^ +/, "")
    match($0, /  +/)
    print ".TP\n.B " escaped(substr($0, 1, RSTART - 1))
    print escaped(substr($0, RSTART + RLENGTH))
    next
}

{
    print escaped($0)
}

END {
    begin("")
}
