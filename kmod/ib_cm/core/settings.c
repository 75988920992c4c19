// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The timing that can be set, for the whole system and for one id. */
#include <linux/moduleparam.h>

#include "core.h"

/**
 * struct cm_setting - one module parameter
 * @value: has no lock
 * @least: the lowest value, but for zero; constant
 * @most: the highest; constant
 * @optional: whether the parameter may be zero; constant
 */
struct cm_setting {
	u32 value;
	u32 least;
	u32 most;
	bool optional;
};

#define CM_HOUR_MS 3600000

static struct cm_setting cm_settings[HAWSER_OPTIONS] = {
	[HAWSER_OPTION_FIRST_RESEND_MS]	= { 0, 1, CM_HOUR_MS, true },
	[HAWSER_OPTION_DEADLINE_MS]	= { 0, 10, CM_HOUR_MS, true },
	[HAWSER_OPTION_WINDOW]		= { 64, 1, 4096, false },
};

static bool cm_window_grows = true;
module_param_named(window_grows, cm_window_grows, bool, 0644);
MODULE_PARM_DESC(window_grows, "Widen the window for a prompt peer (default Y, until window is set)");

static bool cm_setting_allows(const struct cm_setting *setting, u32 value)
{
	return value >= setting->least && value <= setting->most;
}

static int cm_setting_store(const char *text, const struct kernel_param *param)
{
	struct cm_setting *setting = param->arg;
	u32 value;

	if (kstrtou32(text, 0, &value) ||
	    !(value ? cm_setting_allows(setting, value) : setting->optional))
		return -EINVAL;
	/* A window that is set explicitly is a limit, so it must not grow. */
	if (setting == &cm_settings[HAWSER_OPTION_WINDOW])
		WRITE_ONCE(cm_window_grows, false);
	WRITE_ONCE(setting->value, value);
	return 0;
}

static int cm_setting_show(char *text, const struct kernel_param *param)
{
	const struct cm_setting *setting = param->arg;

	return sprintf(text, "%u\n", READ_ONCE(setting->value));
}

static const struct kernel_param_ops cm_setting_ops = {
	.set = cm_setting_store,
	.get = cm_setting_show,
};

module_param_cb(first_resend_ms, &cm_setting_ops,
		&cm_settings[HAWSER_OPTION_FIRST_RESEND_MS], 0644);
MODULE_PARM_DESC(first_resend_ms, "The wait before a first resend (default 0: measure the peer)");
module_param_cb(deadline_ms, &cm_setting_ops, &cm_settings[HAWSER_OPTION_DEADLINE_MS], 0644);
MODULE_PARM_DESC(deadline_ms, "The whole wait for an answer (default 0: as the REQ says)");
module_param_cb(window, &cm_setting_ops, &cm_settings[HAWSER_OPTION_WINDOW], 0644);
MODULE_PARM_DESC(window, "Unanswered requests, and replies, to one peer (default 64)");

/* The value that is in force for @id. Any context. */
u32 cm_setting(const struct cm_id *id, enum hawser_option option)
{
	return READ_ONCE(id->settings[option]) ?: READ_ONCE(cm_settings[option].value);
}

/* The window for @id, to a peer that has earned @credits further slots. Any context. */
u32 cm_window_size(const struct cm_id *id, unsigned int credits)
{
	if (READ_ONCE(id->settings[HAWSER_OPTION_WINDOW]) || !READ_ONCE(cm_window_grows))
		credits = 0;
	return cm_setting(id, HAWSER_OPTION_WINDOW) + credits;
}

/* A request starts with the settings of its listener. */
void cm_settings_inherit(struct cm_id *id, const struct cm_id *listener)
{
	int option;

	for (option = 0; option < HAWSER_OPTIONS; option++)
		WRITE_ONCE(id->settings[option], READ_ONCE(listener->settings[option]));
}

/**
 * ib_cm_check_timing() - check what ib_cm_set_timing() will be given later
 * @option: which setting
 * @value: its value
 *
 * Context: Any.
 * Return: 0, or -EINVAL.
 */
int ib_cm_check_timing(enum hawser_option option, u32 value)
{
	if ((unsigned int)option >= HAWSER_OPTIONS)
		return -EINVAL;
	return !value || cm_setting_allows(&cm_settings[option], value) ? 0 : -EINVAL;
}
EXPORT_SYMBOL_NS_GPL(ib_cm_check_timing, HAWSER_INTERNAL);

/**
 * ib_cm_set_timing() - override one of the module's timing parameters for an id
 * @cm_id: the id. A listener passes the setting on to new requests, for all its shares.
 * @option: which setting
 * @value: in milliseconds, or for the window in messages; 0 to follow the parameter again
 *
 * It holds from the id's next message on.
 *
 * Context: Any.
 * Return: 0, or -EINVAL for an unknown option or a value out of range.
 */
int ib_cm_set_timing(struct ib_cm_id *cm_id, enum hawser_option option, u32 value)
{
	int ret = ib_cm_check_timing(option, value);

	if (!ret)
		WRITE_ONCE(to_cm_id(cm_id)->settings[option], value);
	return ret;
}
EXPORT_SYMBOL_GPL(ib_cm_set_timing);
