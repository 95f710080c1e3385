/* `libtracecmd WORK FILE`: counting, summing and reading every field with libtracecmd, without plugins and in time order. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trace-cmd.h>

static struct tep_handle *tep;
static unsigned long long counts[1 << 16];
static struct tep_event *events[1 << 16];
static struct tep_event *sched_switch;
static struct tep_format_field *summed[3];
static long long total;
static unsigned int checksum;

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

/* Adds up every integer, and the length of every string and array. */
static int fields(struct tracecmd_input *input, struct tep_record *record, int cpu, void *unused)
{
	struct tep_event *event = events[tep_data_type(tep, record) & 0xffff];

	for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
		const char *data = (const char *)record->data + field->offset;
		unsigned long long value = tep_read_number(tep, data, field->size);
		unsigned int length = field->size ? field->size : record->size - field->offset;

		if (field->flags & TEP_FIELD_IS_DYNAMIC) {
			data = (const char *)record->data + (value & 0xffff);
			length = value >> 16;
		}
		if (field->flags & TEP_FIELD_IS_STRING)
			checksum += strnlen(data, length);
		else if (field->flags & TEP_FIELD_IS_ARRAY)
			checksum += length / field->elementsize;
		else if (field->flags & TEP_FIELD_IS_SIGNED && field->size < 4)
			checksum += field->size == 1 ? (signed char)value : (short)value;
		else
			checksum += value;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct tracecmd_input *input = argc == 3 ? tracecmd_open(argv[2], TRACECMD_FL_LOAD_NO_PLUGINS) : NULL;

	if (!input) {
		fprintf(stderr, "usage: libtracecmd count|sum|fields FILE\n");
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

	if (!strcmp(argv[1], "fields")) {
		for (struct tep_event **event = tep_list_events(tep, TEP_EVENT_SORT_ID); *event; event++)
			events[(*event)->id] = *event;
		tracecmd_iterate_events(input, NULL, 0, fields, NULL);
		printf("%u\n", checksum);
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
