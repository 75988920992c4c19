// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Refusing an rdma_cm or a user ABI that was not released with this ib_cm. */
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/string.h>
#include <hawser/guard.h>
#include <hawser/internal.h>

const char hawser_needs_its_own_ib_cm;
EXPORT_SYMBOL_NS_GPL(hawser_needs_its_own_ib_cm, HAWSER_INTERNAL);

static const char *const cm_set[] = { "rdma_cm", "rdma_ucm", "ib_ucm" };

static int cm_guard_check(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *mod = data;

	if (state != MODULE_STATE_COMING ||
	    match_string(cm_set, ARRAY_SIZE(cm_set), mod->name) < 0 ||
	    (mod->version && !strcmp(mod->version, HAWSER_VERSION)))
		return NOTIFY_DONE;

	pr_err("ib_cm: refusing %s (%s) on %s: change the whole set, with hawser load or unload\n",
	       mod->name, mod->version ?: "stock", HAWSER_VERSION);
	return notifier_from_errno(-ENOEXEC);
}

static struct notifier_block cm_guard = { .notifier_call = cm_guard_check };

/* No module can link against ib_cm until its init has returned, so none slips past. */
void cm_guard_init(void)
{
	register_module_notifier(&cm_guard);
}

void cm_guard_exit(void)
{
	unregister_module_notifier(&cm_guard);
}
