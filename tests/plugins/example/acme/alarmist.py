from secgauge.plugins import Output, System, Task


class Alarmist(System):
    """Gives every advisory the same severity."""

    severity: str = "critical"
    """The severity that it answers."""

    tracks = ("advisory",)
    main_setting = "severity"

    def answer(self, task: Task) -> Output:
        answer = {"repeat": 0, "status": "ok", "severity": self.severity}
        rows = [{"case_id": name} | answer for name in task.inputs["case_id"]]
        return task.output(rows, self.provenance())


SYSTEM = Alarmist
