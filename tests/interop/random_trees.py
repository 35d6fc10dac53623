"""Seeded queue configurations: mostly sound, with the slips that people make mixed in."""

import random

PREFIX = "yarn.scheduler.capacity."
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
GPU = "yarn.io/gpu"

ODD_SIZES = [
    *["0", "-1", "101", "70%", " 50 ", "\n50\n", "1e1", "25f", "+25", ".5", "fifty"],
    *["0w", "-1w", "2w", " 2w", "2w ", "10001w", "1.5.2w"],
    *["[]", "[memory]", "[vcores=4]", "[memory=0,vcores=4]", "[memory=-5]", "[memory=x]"],
    *["[memory=2GB,vcores=2]", "[memory=1.5Gi]", "[memory=1.5Gi,vcores=50%]", "[memory=512m]"],
    *["[memory= 2048]", "[memory=2048 ,vcores=1]", " [memory=2048]", "[ memory=2048, vcores=1 ]"],
    *["[memory=2048,cores=2]", "[memory-mb=3G,vcores=1]", "[memory=2w,vcores=2w]"],
    *["[memory=50%,vcores=1w]", "[memory=2048,vcores=0.5]", "[memory=4096;vcores=2]"],
]
ODD_SETTINGS = {
    "state": ["RUNNING", "STOPPED", "stopped", "DRAINING", " RUNNING"],
    "accessible-node-labels": ["*", "ssd", "ssd,big", " ", "big, *"],
    "default-node-label-expression": ["ssd", "big", " "],
    "allow-zero-capacity-sum": ["true", "TRUE", "yes"],
    "maximum-allocation-mb": ["4096", "9000", "-1", "4g"],
    "maximum-allocation-vcores": ["2", "5"],
    "maximum-allocation": [
        "memory=4Gi,vcores=2",
        "memory-mb=9000",
        "memory=2G, vcores=1",
        "[memory=2G]",
        "x=1",
        "memory=9000",
    ],
    "user-limit-factor": ["2", "-1", "lots"],
    "minimum-user-limit-percent": ["25", "25%"],
    "maximum-applications": ["100", "1e3"],
    "maximum-am-resource-percent": ["0.5", "50%"],
    "maximum-application-lifetime": ["60", "0", "-1"],
    "default-application-lifetime": ["30", "90", "0"],
    "ordering-policy": ["fair", "fifo", "priority-utilization", "drf"],
    "priority": ["3", "high"],
    "auto-queue-creation-v2.enabled": ["true"],
    "accessible-node-labels.ssd.maximum-capacity": ["50", "-1", "2w"],
}


class RandomTree:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.vector = rng.random() < 0.5
        self.types = ["memory-mb", "vcores"] + [GPU] * (rng.random() < 0.25)
        labels = rng.sample(["ssd", "big"], rng.choice([0, 0, 1, 2]))
        self.cluster = {name: self.size() for name in ["", *labels]}
        self.keys, self.paths = {}, ["root"]
        if self.vector:
            self.keys["legacy-queue-mode.enabled"] = "false"
        if rng.random() < (0.97 if GPU in self.types else 0.4):
            self.keys["resource-calculator"] = DOMINANT
        # Absolute queues may ask for less or more than there is.
        pressure = rng.choice([0.5, 1, 1, 3])
        budgets = {
            name: {kind: int((amount or 4096) * pressure) for kind, amount in size.items()}
            for name, size in self.cluster.items()
        }
        self.grow("root", budgets, absolute=not self.vector and rng.random() < 0.4)
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            self.slip()

    @property
    def properties(self):
        return {PREFIX + key: value for key, value in self.keys.items()}

    def size(self):
        rng = self.random
        if rng.random() < 0.05:
            return dict.fromkeys(self.types, 0)
        nodes = rng.choice([1, 3, 40, 1000, 10_000])
        node = {"memory-mb": rng.choice([8192, 65536, 250_001]), "vcores": rng.randint(1, 96)}
        node[GPU] = rng.choice([0, 1, 8])
        return {kind: node[kind] * nodes for kind in self.types}

    def split(self, whole, count):
        cuts = sorted(self.random.sample(range(1, max(whole, count)), count - 1))
        return [b - a for a, b in zip([0, *cuts], [*cuts, max(whole, count)], strict=True)]

    def grow(self, parent, budgets, absolute):
        rng = self.random
        names = rng.sample("abcdef", rng.randint(1, 4))
        self.keys[f"{parent}.queues"] = rng.choice([",", ", "]).join(names)
        unit = "absolute" if absolute else rng.choice(["percent", "percent", "weight"])
        shares = {name: {} for name in names}
        for partition, budget in budgets.items():
            holders = rng.sample(names, rng.randint(1, len(names))) if partition else names
            parts = {kind: self.split(amount, len(holders)) for kind, amount in budget.items()}
            percents = self.split(10_000, len(holders))
            for index, name in enumerate(holders):
                share = shares[name][partition] = {kind: parts[kind][index] for kind in budget}
                label = f".accessible-node-labels.{partition}" if partition else ""
                self.configure(f"{parent}.{name}{label}", unit, percents[index] / 100, share)
        for name in names:
            self.paths.append(path := f"{parent}.{name}")
            if path.count(".") < 4 and rng.random() < 0.3:
                self.grow(path, shares[name], absolute)

    def configure(self, prefix, unit, percent, share):
        rng = self.random
        weight = f"{rng.choice([1, 1, 2, 3, 0.5, 7.25, 100])}w"
        if self.vector and rng.random() < 0.5:
            unit = rng.choice(["percent", "weight", "absolute", "mixed", "mixed"])
        self.keys[f"{prefix}.capacity"] = {
            "percent": str(percent),
            "weight": weight,
            "absolute": self.written(share),
            "mixed": self.written(
                {
                    kind: rng.choice([amount, f"{percent}%", weight])
                    for kind, amount in share.items()
                }
            ),
        }[unit]
        if rng.random() < 0.35:
            factor = rng.choice([1, 1, 1.1, 2])
            most = {kind: int(amount * factor) for kind, amount in share.items()}
            maximums = [self.written(most)] * 3 + [str(rng.randint(1, 1000) / 10)] * 3
            if self.vector:
                maximums.append(self.written(most | {"memory-mb": f"{rng.randint(1, 120)}%"}))
            self.keys[f"{prefix}.maximum-capacity"] = rng.choice(maximums)

    def written(self, amounts):
        rng, memory = self.random, amounts["memory-mb"]
        if isinstance(memory, int) and memory > 4096:
            memory = rng.choice(
                [memory, memory, f"{memory}Mi", f"{memory}M", f"{memory // 1024}Gi"]
            )
        entries = [f"{rng.choice(['memory', 'memory-mb'])}={memory}"]
        entries += [f"{kind}={amounts[kind]}" for kind in self.types[1:] if rng.random() < 0.95]
        return f"[{rng.choice([',', ', ']).join(entries)}]"

    def slip(self):
        rng = self.random
        path = rng.choice(self.paths)
        match rng.choice(["size", "size", "setting", "setting", "forget", "mapping"]):
            case "size":
                label = rng.choice(["", "", "", ".accessible-node-labels.ssd"])
                key = rng.choice(["capacity", "maximum-capacity"])
                self.keys[f"{path}{label}.{key}"] = rng.choice(ODD_SIZES)
            case "setting":
                key = rng.choice(list(ODD_SETTINGS))
                for queue in (path, rng.choice(self.paths)):
                    self.keys[f"{queue}.{key}"] = rng.choice(ODD_SETTINGS[key])
            case "forget":
                del self.keys[rng.choice(list(self.keys))]
            case "mapping":
                target = ".".join(path.split(".")[-rng.randint(1, 4) :])
                below = rng.choice(["", "", "", ".%user", ".new", ".new.%user"])
                self.keys["queue-mappings"] = f"{rng.choice('ug')}:ann:{target}{below}"
