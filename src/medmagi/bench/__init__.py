"""Sits exams, and measures which panel is worth paying for.

    suites/, question_set      read a suite, check it, and choose questions from it
    exam               `bench run`, by a panel (panel_exam) or the checker (checker_exam)
    experiment, points         `bench table`: several set-ups, in points by year
    commands           from what a user named to the work, for the command line and Python
    rescoring, comparing, advising      the commands that make no call
    results            what each returns; a run stores one Sitting a question

A saved run as one self-contained page, with no script:
`medmagi.report.bench.html_report(result, store)`, where `result` is from `report.load_result`.
"""
