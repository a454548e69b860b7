/* Temperature sensors and energy zones, registered with the kernel's hwmon and powercap classes. */
#include <linux/hwmon.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/powercap.h>
#include <linux/sched/clock.h>

#include "fake_server.h"

enum {
    MAX_SENSORS = 64
};

struct meter {
    struct powercap_zone powercap;
    u64 microwatts, range_uj, limit_uw;
};

struct chip {
    struct device *hwmon;
    struct platform_device *platform;
    struct pci_dev *pci;
};

static struct chip chips[MAX_SENSORS];
static struct meter *zones[MAX_SENSORS];
static int chip_count, zone_count;
static struct powercap_control_type *rapl;

/* coretemp makes a platform device for each socket; k10temp binds to a PCI function of each. */
static struct device *find_chip(struct chip *chip, const char *name, int socket)
{
    if (!strcmp(name, "k10temp")) {
        chip->pci = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(0x18 + socket, 3));
        return chip->pci ? &chip->pci->dev : NULL;
    }
    chip->platform = platform_device_register_simple(name, socket, NULL, 0);
    return IS_ERR(chip->platform) ? NULL : &chip->platform->dev;
}

/* hwmon NAME SOCKET */
int add_hwmon(char *line)
{
    if (chip_count == MAX_SENSORS)
        return -ENOSPC;
    const char *name = keep_text(next_word(&line));
    struct chip *chip = &chips[chip_count++];
    struct device *parent = find_chip(chip, name, next_number(&line));
    if (!parent)
        return -ENODEV;
    chip->hwmon = hwmon_device_register_with_groups(parent, name, NULL, take_files());
    return PTR_ERR_OR_ZERO(chip->hwmon);
}

static struct meter *zone_of(struct powercap_zone *powercap)
{
    return container_of(powercap, struct meter, powercap);
}

static int get_energy(struct powercap_zone *powercap, u64 *uj)
{
    struct meter *zone = zone_of(powercap);
    *uj = mul_u64_u64_div_u64(zone->microwatts, local_clock(), NSEC_PER_SEC) % zone->range_uj;
    return 0;
}

static int get_range(struct powercap_zone *powercap, u64 *uj)
{
    *uj = zone_of(powercap)->range_uj;
    return 0;
}

static int get_limit(struct powercap_zone *powercap, int constraint, u64 *uw)
{
    *uw = zone_of(powercap)->limit_uw;
    return 0;
}

static int get_window(struct powercap_zone *powercap, int constraint, u64 *us)
{
    *us = USEC_PER_SEC;
    return 0;
}

static int refuse(struct powercap_zone *powercap, int constraint, u64 value)
{
    return -EACCES;
}

/* The class asks for this of a zone whose memory it does not own. */
static int release(struct powercap_zone *powercap)
{
    return 0;
}

/* zone NAME MICROWATTS RANGE_UJ LIMIT_UW: a zone other than a package is part of the last one. */
int add_zone(char *line)
{
    static const struct powercap_zone_ops energy = {
        .get_energy_uj = get_energy,
        .get_max_energy_range_uj = get_range,
        .release = release,
    };
    static const struct powercap_zone_constraint_ops limit = {
        .get_power_limit_uw = get_limit,
        .get_max_power_uw = get_limit,
        .get_time_window_us = get_window,
        .set_power_limit_uw = refuse,
        .set_time_window_us = refuse,
    };
    static struct powercap_zone *package;

    if (!rapl)
        rapl = powercap_register_control_type(NULL, "intel-rapl", NULL);
    if (IS_ERR(rapl) || zone_count == MAX_SENSORS)
        return -ENOSPC;
    const char *name = next_word(&line);
    struct meter *zone = keep(sizeof *zone);
    zone->microwatts = next_number(&line);
    zone->range_uj = next_number(&line);
    zone->limit_uw = next_number(&line);
    bool is_package = str_has_prefix(name, "package");
    struct powercap_zone *added = powercap_register_zone(
        &zone->powercap, rapl, name, is_package ? NULL : package, &energy, 1, &limit);
    if (IS_ERR(added))
        return PTR_ERR(added);
    zones[zone_count++] = zone;
    if (is_package)
        package = added;
    return 0;
}

void sensors_exit(void)
{
    for (struct chip *chip = chips; chip < chips + chip_count; chip++) {
        if (!IS_ERR_OR_NULL(chip->hwmon))
            hwmon_device_unregister(chip->hwmon);
        platform_device_unregister(chip->platform);
        pci_dev_put(chip->pci);
    }
    while (zone_count)
        powercap_unregister_zone(rapl, &zones[--zone_count]->powercap);
    if (!IS_ERR_OR_NULL(rapl))
        powercap_unregister_control_type(rapl);
}
