# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Reads the kernel's Module.symvers, then lines of "#SYMVER name crc".
# With pin=1, prints those lines with the CRCs of the stock module "module".
# Otherwise fails unless they give each of its exports, with its CRC or "any".

NR == FNR {
	if ($3 ~ "/" module "$")
		stock[$2] = $1
	next
}

$1 == "#SYMVER" {
	if (pin)
		print $1, $2, ($2 in stock) ? stock[$2] : $3
	ours[$2] = $3
}

END {
	if (pin)
		exit 0
	for (name in stock) {
		if (ours[name] "" == stock[name] "" || ours[name] == "any")
			continue
		printf "error: %s: the kernel's consumers need %s%s, but ours is %s\n",
		       module, name, stock[name] ~ /^0x0+$/ ? "" : " with CRC " stock[name],
		       ours[name] == "" ? "missing" : ours[name] > "/dev/stderr"
		failed = 1
	}
	exit failed
}
