"""Draws task graphs with mapped tasks and groups, skips, setups, teardowns and trigger rules."""

from random import Random

RULES = (
    *["all_success"] * 9,
    *["all_done", "none_failed", "none_failed_min_one_success"] * 2,
    "all_failed",
    "all_skipped",
    "all_done_min_one_success",
    "one_success",
    "one_failed",
    "one_done",
    "none_skipped",
)
DEEDS = (*["succeed"] * 9, "fail", "skip", "skip", "return_none")


class Drawing:
    def __init__(self, seed):
        self.random, self.tasks, self.groups = Random(seed), {}, {}

    def chance(self, share):
        return self.random.random() < share

    def some(self, names, most):
        return sorted(self.random.sample(names, min(len(names), self.random.randint(1, most))))

    def named(self, test):
        return [name for name, task in self.tasks.items() if test(task)]

    def add(self, upstream=(), group=None, **fields):
        name = f"t{len(self.tasks)}"
        many = group or "over" in fields
        is_free = (upstream or many) and all(self.tasks[t]["kind"] != "setup" for t in upstream)
        self.tasks[name] = {
            "kind": "task",
            "upstream": list(upstream),
            "rule": self.random.choice(RULES) if is_free else "all_success",
            # One deed for each map index, over and over.
            "does": self.random.choices(DEEDS, k=3 if many else 1),
            **({"group": group} if group else {}),
            **fields,
        }
        return name

    def parents(self):
        names = self.named(lambda task: task["kind"] != "teardown")[-5:]
        return self.some(names, 2) if names and self.chance(0.8) else []

    def source(self):
        """The name of a task that returns something to map over."""
        known = self.named(lambda task: {"returns", "over"} & task.keys())
        if known and self.chance(0.6):
            return self.random.choice(known)
        parents = self.parents() if self.chance(0.3) else []
        return self.add(parents, returns=self.random.choice((0, 1, 2, 2, 2, 3, 3, 3)))

    def over(self):
        """What to map over: a number stands for a literal list of that length."""
        way = self.random.choice((*["expand"] * 6, "product", "zip", "concat"))
        if way in ("zip", "concat"):
            return [way, self.source(), self.source()]
        parts = range(2 if way == "product" else 1)
        literal = (0, 1, 2, 2, 2, 2, 3, 3)
        return [
            way,
            *(self.random.choice(literal) if self.chance(0.35) else self.source() for _ in parts),
        ]

    def plain_task(self, upstream=None, group=None):
        upstream = self.parents() if upstream is None else upstream
        # In Airflow 3.3.2, a mapped instance that branches or stops short skips nothing.
        kinds = ["task"] if group else [*["task"] * 4, "branch", "short_circuit"]
        name = self.add(upstream, group, kind=self.random.choice(kinds))
        givers = [each for each in upstream if self.tasks[each]["kind"] == "task"]
        if givers and self.chance(0.5):
            self.tasks[name]["takes"] = self.random.choice(givers)
        return name

    def mapped_task(self, upstream=None):
        over = self.over()
        if upstream is None:
            upstream = self.parents() if self.chance(0.4) else []
        return self.add(upstream, over=over)

    def bracket(self, upstream, work, group=None):
        """A setup, the work that it serves, and mostly a teardown."""
        setup = self.add(upstream, group, kind="setup", rule="all_success")
        last = work([setup])
        if self.chance(0.4):
            last = self.plain_task([last], group)
        if self.chance(0.85):
            counts = self.chance(0.3)
            self.add([setup, last], group, kind="teardown", rule=None, fails_run=counts)
        return last

    def mapped_group(self, upstream=None):
        group = f"g{len(self.groups)}"
        self.groups[group] = self.over()
        if upstream is None:
            upstream = self.parents() if self.chance(0.3) else []
        if self.chance(0.2):
            return self.bracket(upstream, lambda after: self.plain_task(after, group), group)
        members = [self.plain_task(upstream, group)]
        for _ in range(self.random.randint(1, 3)):
            members.append(self.plain_task(self.some(members, 2), group))
        return members[-1]

    def bracketed(self):
        work = self.random.choice((self.plain_task, self.mapped_task, self.mapped_group))
        return self.bracket(self.parents() if self.chance(0.4) else [], work)

    def avoid_airflows_faults(self, task):
        """Shapes for which Airflow 3.3.2 has no one result, or one that Tidegate mends."""
        over = task.get("over") or self.groups.get(task.get("group"), [None])
        if not (sources := {part for part in over[1:] if isinstance(part, str)}):
            return
        group = task.get("group")
        inside = group and any(self.tasks[t].get("group") == group for t in task["upstream"])
        # Airflow may apply such a rule before or after it looks at what is to be mapped over.
        is_hasty = task["rule"] in ("all_skipped", "one_success", "one_failed", "one_done")
        if is_hasty and (len(sources) > 1 or not inside):
            task["rule"] = "all_done"
        # Under this one, it lets a failure at one index of the group fail all the others.
        if inside and task["rule"] == "none_failed_min_one_success":
            task["rule"] = "none_failed"

    def finish(self):
        # With one task running at a time, the priorities fix the order in which tasks end.
        priorities = self.random.sample(range(1, len(self.tasks) + 1), len(self.tasks))
        for (name, task), priority in zip(self.tasks.items(), priorities, strict=True):
            task["priority"] = priority
            self.avoid_airflows_faults(task)
            children = self.named(lambda each, name=name: name in each["upstream"])
            if task["kind"] == "branch":
                task["follows"] = [[c for c in children if self.chance(0.5)] for _ in task["does"]]
            if task["kind"] == "short_circuit":
                task["goes_on"] = [self.chance(0.45) for _ in task["does"]]
                task["ignores_rules"] = self.chance(0.6)


def draw(seed):
    drawing = Drawing(seed)
    mapped = (drawing.mapped_task, drawing.mapped_group)
    parts = (*mapped, drawing.mapped_task, *[drawing.plain_task] * 3, drawing.bracketed)
    size = drawing.random.randint(4, 8)
    if drawing.chance(0.5):
        drawing.plain_task()
    drawing.random.choice((*mapped, drawing.bracketed))()
    while len(drawing.tasks) < size:
        drawing.random.choice(parts)()
    drawing.plain_task()
    drawing.finish()
    return {"dag_id": f"mapped_{seed:03}", "groups": drawing.groups, "tasks": drawing.tasks}
