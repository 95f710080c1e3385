/* `libtracecmd WORK FILE`: counting and summing with libtracecmd, without plugins and in time order. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trace-cmd.h>

static struct tep_handle *tep;
static unsigned long long counts[1 << 16];
static struct tep_event *sched_switch;
static struct tep_format_field *summed[3];
static long long total;

static int count(struct tracecmd_input *input, struct tep_record *record, int cpu, void *unused)
{
	counts[tep_data_type(tep, record) & 0xffff]++;
	return 0;
}

static int sum(struct tracecmd_input *input, struct tep_record *record, int cpu, void *unused)
{
	if (tep_data_type(tep, record) != sched_switch->id)
		return 0;
	for (int i = 0; i < 3; i++) {
		unsigned long long value;

		tep_read_number_field(summed[i], record->data, &value);
		total += summed[i]->size == 4 ? (int)value : (long long)value;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct tracecmd_input *input = argc == 3 ? tracecmd_open(argv[2], TRACECMD_FL_LOAD_NO_PLUGINS) : NULL;

	if (!input) {
		fprintf(stderr, "usage: libtracecmd count|sum FILE\n");
		return 1;
	}
	tep = tracecmd_get_tep(input);

	if (!strcmp(argv[1], "count")) {
		tracecmd_iterate_events(input, NULL, 0, count, NULL);
		for (struct tep_event **event = tep_list_events(tep, TEP_EVENT_SORT_ID); *event; event++)
			if (counts[(*event)->id])
				printf("%s:%s %llu\n", (*event)->system, (*event)->name, counts[(*event)->id]);
		return 0;
	}

	sched_switch = tep_find_event_by_name(tep, "sched", "sched_switch");
	summed[0] = tep_find_field(sched_switch, "prev_pid");
	summed[1] = tep_find_field(sched_switch, "next_pid");
	summed[2] = tep_find_field(sched_switch, "prev_state");
	tracecmd_iterate_events(input, NULL, 0, sum, NULL);
	printf("%lld\n", total);
	return 0;
}
