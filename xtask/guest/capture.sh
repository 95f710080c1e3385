# Records the captures of one machine in /out, each with the kernel's own text for the same buffer.

set -eu
tracing=/sys/kernel/tracing

events="
    sched/sched_switch sched/sched_waking sched/sched_wakeup sched/sched_wakeup_new sched/sched_migrate_task
    sched/sched_process_fork sched/sched_process_exec sched/sched_process_exit sched/sched_process_free
    task/task_newtask task/task_rename signal/signal_generate signal/signal_deliver
    irq/irq_handler_entry irq/irq_handler_exit irq/softirq_raise irq/softirq_entry irq/softirq_exit power/cpu_idle
    timer/hrtimer_start timer/hrtimer_expire_entry workqueue/workqueue_execute_start workqueue/workqueue_execute_end
    block/block_rq_issue block/block_rq_complete kmem/kmalloc raw_syscalls/sys_enter raw_syscalls/sys_exit"

cat >/bin/workload <<'END'
#!/bin/sh
# Tasks that start, sleep, wake each other, use the disk and die, between markers in the style of Android's atrace.
# The kernel refuses markers while only perf records.
mark() { echo "$1" 2>/dev/null >/sys/kernel/tracing/trace_marker || true; }
mark "B|$$|workload"
mark "S|$$|transfer|7"
for round in 1 2 3 4 5 6; do
    mark "B|$$|round $round"
    taskset 1 seq $((round * 500)) | taskset 2 md5sum >/dev/null
    usleep $((round * 1500))
    mark "C|$$|rounds done|$round"
    mark "E|$$"
done
dd if=/dev/vda of=/dev/null bs=4096 count=4 iflag=direct 2>/dev/null
mark "F|$$|transfer|7"
(printf 'two wörds' >/proc/self/comm; usleep 2000; :)
sleep 60 &
usleep 20000
kill $!
wait
mark 'plain text: 100% "done"'
mark "E|$$"
END
chmod +x /bin/workload

set_option() { echo "$2" >"$tracing/options/$1"; }

enable_events() {
    for event in $events; do
        echo 1 >"$tracing/events/$event/enable"
    done
    echo 'bytes_req >= 512' >$tracing/events/kmem/kmalloc/filter
}

# Traces a command, and saves the kernel's text in the file $1. Reading it leaves the buffer as it is.
record() {
    text=$1
    shift
    echo >$tracing/trace
    set_option hash-ptr 0
    set_option record-tgid 1
    echo 1 >$tracing/tracing_on
    "$@"
    echo 0 >$tracing/tracing_on
    set_option record-tgid 0
    cat $tracing/trace >"$text"
    grep -h overrun $tracing/per_cpu/*/stats | awk '$NF != 0 { print "events were lost"; exit 1 }'
}

# Copies the files $2... of tracefs into the folder $1. Their sizes are given as 0, so tar cannot read them.
copy_from_tracefs() {
    copy=$1
    shift
    for file; do
        mkdir -p "$copy/$(dirname "$file")"
        cat "$tracing/$file" >"$copy/$file"
    done
}

# Copies the formats of ftrace's own records, and of the events $2..., into the folder $1.
copy_formats() {
    copy=$1
    shift
    copy_from_tracefs "$copy" events/header_page events/header_event $(cd $tracing && echo events/ftrace/*/format)
    for event; do
        copy_from_tracefs "$copy" "events/$event/format" "events/$event/id"
    done
}

# The symbols that the text $1 names, each with the one at the next address, which gives its size.
symbols_in() {
    { echo _text _stext _etext; cat "$1"; } | tr -cs 'A-Za-z0-9_.' '\n' | sort -u | awk '
        NR == FNR { named[$0]; next }
        $3 in named { print; open = $1 ""; next }
        open && $1 "" != open { print; open = "" }' - /out/kallsyms
}

# Has trace-cmd drain the buffer into $1. It sees only the symbols in the text $2, and the formats of the events $3...
extract() {
    output=$1 view=$(mktemp -d)
    symbols_in "$2" >"$view/kallsyms"
    shift 2
    copy_formats "$view" "$@"
    touch "$view/events/enable"
    mount --bind "$view/kallsyms" /proc/kallsyms
    mount --bind "$view/events" $tracing/events
    trace-cmd extract -o "$output"
    umount /proc/kallsyms $tracing/events
    echo 0 >$tracing/tracing_on
    echo 0 >$tracing/events/enable
}

capture_pages() {
    enable_events
    record /out/tracefs-kernel.txt workload
    copy_formats /out/tracefs $events
    copy_from_tracefs /out/tracefs printk_formats saved_cmdlines saved_tgids trace_clock buffer_subbuf_size_kb
    symbols_in /out/tracefs-kernel.txt >/out/tracefs/kallsyms
    for cpu in per_cpu/cpu0 per_cpu/cpu1; do
        copy_from_tracefs /out/tracefs $cpu/stats
        # dd has no non-blocking mode, so it is stopped while it waits on the empty buffer.
        timeout 3 dd if=$tracing/$cpu/trace_pipe_raw of=/out/tracefs/$cpu/trace_pipe_raw bs=4096 || true
        grep -qx 'entries: 0' $tracing/$cpu/stats
    done
}

capture_trace_dat() {
    enable_events
    record /out/kernel.txt workload
    extract /out/trace.dat /out/kernel.txt $events
}

# extract writes only version 7.
convert_to_version_6() {
    mv /out/trace.dat version-7.dat
    trace-cmd convert --file-version 6 --compression none -i version-7.dat -o /out/trace.dat
}

capture_perf_data() {
    selection=$(for event in $events; do
        case $event in
        kmem/*) echo "-e ${event/\//:} --filter bytes_req>=512 --exclude-perf" ;;
        raw_syscalls/*) echo "-e ${event/\//:} --exclude-perf" ;;
        *) echo "-e ${event/\//:}" ;;
        esac
    done)
    perf record -a -k mono -m 4M --no-bpf-event $selection -o /out/perf.data -- workload
}

read_two_files() {
    taskset 1 cat /proc/version >/dev/null
    echo 'between the calls' >$tracing/trace_marker
    taskset 2 cat /etc/passwd >/dev/null
}

capture_graph() {
    echo do_sys_openat2 vfs_read vfs_write >$tracing/set_graph_function
    echo 6 >$tracing/max_graph_depth
    echo function_graph >$tracing/current_tracer
    for column in abstime proc tail; do
        set_option funcgraph-$column 1
    done
    record /out/graph-kernel.txt read_two_files
    extract /out/graph.dat /out/graph-kernel.txt
}

echo 0 >$tracing/tracing_on
echo 0 >$tracing/buffer_percent
echo 2048 >$tracing/buffer_size_kb
echo 1024 >$tracing/saved_cmdlines_size
cat /proc/kallsyms >/out/kallsyms
# trace-cmd 3.4 would add the kernel's BTF, 1.7 MB, to each file.
[ ! -d /sys/kernel/btf ] || mount -t tmpfs tmpfs /sys/kernel/btf

capture_pages
capture_trace_dat
capture_perf_data
case $(uname -m) in
s390x) convert_to_version_6 ;;
x86_64) capture_graph ;;
esac
