# Lists trace.dat and perf.data in /out, as the reference tools read them.

set -eu
trace-cmd report -N -t -R -i trace.dat >/out/report-raw.txt
perf script --ns -F comm,pid,tid,cpu,time,event,trace --kallsyms kallsyms -i perf.data >/out/script.txt
