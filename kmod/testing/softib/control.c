// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control file. Each write is one command, which is checked whole before it acts. */
#include <linux/ctype.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "softib.h"

#define SIB_MAX_LINE 256
#define SIB_MAX_NUMBERS (1 + SIB_MAX_PKEYS)

/**
 * struct sib_call - a command's arguments, on the writer's stack
 * @word: the first, if the command starts with a word
 * @dev: the device of that name, if the command needs it held
 * @count: how many @numbers there are
 * @numbers: the next arguments
 * @rest: the words after those, if the command takes any; ends in NULL
 */
struct sib_call {
	const char *word;
	struct sib_device *dev;
	unsigned int count;
	u32 numbers[SIB_MAX_NUMBERS];
	char **rest;
};

static int sib_add(const char *name, u32 ports, const char *netdev, char * const *habit_names)
{
	const char *c;
	u32 habits;

	for (c = name; *c; c++)
		if (!isascii(*c) || (!isalnum(*c) && *c != '_'))
			return -EINVAL;
	if (c - name >= SIB_NAME_SIZE)
		return -ENAMETOOLONG;
	if (ports < 1 || ports > SIB_MAX_PORTS)
		return -ERANGE;
	return sib_habits_parse(habit_names, netdev, &habits) ?:
	       sib_device_add(name, ports, netdev, habits);
}

static int sib_do_add(const struct sib_call *call)
{
	return sib_add(call->word, call->numbers[0], NULL, call->rest);
}

static int sib_do_roce(const struct sib_call *call)
{
	return call->rest[0] ? sib_add(call->word, 1, call->rest[0], call->rest + 1) : -EINVAL;
}

static int sib_do_remove(const struct sib_call *call)
{
	return sib_device_remove(call->word);
}

static int sib_do_link(const struct sib_call *call, bool up)
{
	if (!rdma_is_port_valid(&call->dev->ib, call->numbers[0]))
		return -ERANGE;
	sib_port_set_up(sib_port(&call->dev->ib, call->numbers[0]), up);
	return 0;
}

static int sib_do_up(const struct sib_call *call)
{
	return sib_do_link(call, true);
}

static int sib_do_down(const struct sib_call *call)
{
	return sib_do_link(call, false);
}

static int sib_do_pkeys(const struct sib_call *call)
{
	u16 pkeys[SIB_MAX_PKEYS] = {};
	unsigned int i;

	if (call->dev->roce)
		return -EOPNOTSUPP;
	if (!rdma_is_port_valid(&call->dev->ib, call->numbers[0]))
		return -ERANGE;
	for (i = 1; i < call->count; i++) {
		if (call->numbers[i] > U16_MAX || !(call->numbers[i] & ~SIB_PKEY_FULL))
			return -ERANGE;
		pkeys[i - 1] = call->numbers[i];
	}
	sib_port_set_pkeys(sib_port(&call->dev->ib, call->numbers[0]), pkeys);
	return 0;
}

static int sib_do_service(const struct sib_call *call)
{
	if (!rdma_is_port_valid(&call->dev->ib, call->numbers[0]))
		return -ERANGE;
	return sib_service_add(sib_port(&call->dev->ib, call->numbers[0]), call->numbers[1]);
}

static int sib_do_migrate(const struct sib_call *call)
{
	return sib_qp_migrate(call->dev, call->numbers[0]);
}

static int sib_do_impair(const struct sib_call *call)
{
	const struct sib_impairment wanted = {
		.seed = call->numbers[0],
		.drop = call->numbers[1],
		.duplicate = call->numbers[2],
		.delay = call->numbers[3],
		.max_delay_ms = call->numbers[4],
	};

	if (max3(wanted.drop, wanted.duplicate, wanted.delay) > 100 ||
	    wanted.max_delay_ms > SIB_MAX_DELAY_MS || (wanted.delay && !wanted.max_delay_ms))
		return -ERANGE;
	sib_switch_impair(&wanted);
	return 0;
}

static int sib_do_lose(const struct sib_call *call)
{
	u32 kind = call->numbers[0] - SIB_CM_FIRST;

	if (kind >= SIB_CM_KINDS)
		return -ERANGE;
	sib_switch_lose(kind, call->numbers[1]);
	return 0;
}

static int sib_do_sa(const struct sib_call *call)
{
	static const char * const modes[] = {
		[SIB_SA_ANSWER] = "answer",
		[SIB_SA_FAIL] = "fail",
		[SIB_SA_SILENT] = "silent",
	};
	int mode = match_string(modes, ARRAY_SIZE(modes), call->word);

	if (mode < 0)
		return -EINVAL;
	if (call->numbers[0] > SIB_MAX_DELAY_MS)
		return -ERANGE;
	sib_sa_configure(mode, call->numbers[0]);
	return 0;
}

/* What a command's first argument is. A change to a port is waited for. */
enum sib_subject { SIB_NUMBER, SIB_WORD, SIB_DEVICE, SIB_DEVICE_PORT };

static const struct sib_command {
	const char *name;
	int (*run)(const struct sib_call *call);
	enum sib_subject subject;
	unsigned int min_numbers;
	unsigned int max_numbers;
	bool takes_rest;
} sib_commands[] = {
	{ "add",	sib_do_add,	SIB_WORD,	 1, 1, true },
	{ "roce",	sib_do_roce,	SIB_WORD,	 0, 0, true },
	{ "remove",	sib_do_remove,	SIB_WORD,	 0, 0 },
	{ "up",		sib_do_up,	SIB_DEVICE_PORT, 1, 1 },
	{ "down",	sib_do_down,	SIB_DEVICE_PORT, 1, 1 },
	{ "pkeys",	sib_do_pkeys,	SIB_DEVICE_PORT, 2, SIB_MAX_NUMBERS },
	{ "service",	sib_do_service,	SIB_DEVICE,	 2, 2 },
	{ "migrate",	sib_do_migrate,	SIB_DEVICE,	 1, 1 },
	{ "impair",	sib_do_impair,	SIB_NUMBER,	 5, 5 },
	{ "lose",	sib_do_lose,	SIB_NUMBER,	 2, 2 },
	{ "sa",		sib_do_sa,	SIB_WORD,	 0, 1 },
};

static int sib_parse(const struct sib_command *command, char **args, struct sib_call *call)
{
	int ret;

	if (command->subject != SIB_NUMBER) {
		call->word = *args++;
		if (!call->word)
			return -EINVAL;
	}
	for (; *args && call->count < command->max_numbers; args++) {
		ret = kstrtou32(*args, 0, &call->numbers[call->count++]);
		if (ret)
			return ret;
	}
	if (*args && !command->takes_rest)
		return -E2BIG;
	call->rest = args;
	return call->count < command->min_numbers ? -EINVAL : 0;
}

static int sib_run(const struct sib_command *command, char **args)
{
	struct sib_call call = {};
	int ret = sib_parse(command, args, &call);

	if (ret)
		return ret;
	if (command->subject == SIB_NUMBER || command->subject == SIB_WORD)
		return command->run(&call);

	call.dev = sib_device_hold(call.word);
	if (IS_ERR(call.dev))
		return PTR_ERR(call.dev);
	ret = command->run(&call);
	sib_device_release();

	if (!ret && command->subject == SIB_DEVICE_PORT)
		sib_port_events_wait();
	return ret;
}

static ssize_t sib_control_write(struct file *file, const char __user *user, size_t length,
				 loff_t *position)
{
	char line[SIB_MAX_LINE + 1] = {};
	int i, ret = -EINVAL;
	char **words;

	if (length > SIB_MAX_LINE)
		return -E2BIG;
	if (copy_from_user(line, user, length))
		return -EFAULT;
	if (strlen(line) != length)
		return -EINVAL;

	words = argv_split(GFP_KERNEL, line, NULL);
	if (!words)
		return -ENOMEM;
	for (i = 0; words[0] && i < ARRAY_SIZE(sib_commands); i++)
		if (!strcmp(words[0], sib_commands[i].name))
			ret = sib_run(&sib_commands[i], words + 1);
	argv_free(words);
	return ret ? ret : (ssize_t)length;
}

const struct file_operations sib_control_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.write = sib_control_write,
};
