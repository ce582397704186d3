"""First-run programs for WorkBench's task families, as an agent would write them: every value is a literal.

Each family is found by how its template starts. `{x!r}` is a value of the task, converted as in `literals`.
A line of dashes ends a block, after which the agent types in what it saw printed.
"""

# ruff: noqa: E501  (the lines of the programs stay whole)
import re
from datetime import date, datetime, timedelta

TODAY = date(2023, 11, 30)
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

LOOK_UP = "people = office_find_people(name={NAME!r})\nprint(people)\n---\n"
DAY_EVENTS = "events = [e for e in office_list_events() if e['event_start'].startswith({date!r})]\n"
NAMED_EVENTS = (
    "events = [e for e in office_list_events()"
    " if e['event_name'].lower() == {event_lower!r} and e['event_start'] >= '2023-11-30 00:00:00']\n"
)
EVENTS_WITH = (
    "email = office_find_people(name={name!r})[0]['email']\n"
    "events = [e for e in office_list_events(participant_email=email) if e['event_start'] >= '2023-11-30']\n"
)
EARLIEST = "event = min(events, key=lambda e: e['event_start'])\n"
DELETE_EVENT = "result = office_delete_event(event_id=event['event_id'])"
DELETE_EVENTS = "for e in events:\n    office_delete_event(event_id=e['event_id'])\nresult = len(events)"
LATEST = "latest = max(emails, key=lambda m: m['sent_datetime'])\n"
ABOUT = "emails = [m for m in office_list_emails() if m['subject'] == {subject!r}]\n"
CUSTOMER = "customer = office_list_customers(customer_name={current_customer_name!r})[0]\n"
OWNERS = (
    "old = office_find_people(name={assigned_to_first_name!r})[0]['email']\n"
    "new = office_find_people(name={new_assigned_to_first_name!r})[0]['email']\n"
)
REASSIGN_CUSTOMERS = (
    "for c in customers:\n"
    "    office_update_customer(customer_id=c['customer_id'], field='assigned_to_email', new_value=new)\n"
    "result = f'Reassigned {{len(customers)}} customers'"
)
TWO_PEOPLE = (
    "old = office_find_people(name={name_1!r})[0]['email']\nnew = office_find_people(name={name_2!r})[0]['email']\n"
)


def look_up(variable):
    return LOOK_UP.replace("NAME", variable)


def update_tasks(field, value):
    update = f"office_update_task(task_id=t['task_id'], field={field!r}, new_value={value})"
    return f"for t in tasks:\n    {update}\nresult = len(tasks)"


FAMILIES = {
    "Cancel my first meeting on": DAY_EVENTS + EARLIEST + DELETE_EVENT,
    "Change the name of the last event": DAY_EVENTS + "last = sorted(events, key=lambda e: e['event_start'])[-1]\n"
    "result = office_update_event(event_id=last['event_id'], field='event_name', new_value={event_name!r})",
    "Push back my first meeting": look_up("name") + "from datetime import datetime, timedelta\n"
    "events = [e for e in office_list_events(participant_email={name_email!r}) if e['event_start'][:10] == {date!r}]\n"
    + EARLIEST
    + "start = datetime.fromisoformat(event['event_start']) + timedelta(minutes={minutes})\n"
    "result = office_update_event(event_id=event['event_id'], field='event_start', new_value=str(start))",
    "Cancel the next": NAMED_EVENTS + EARLIEST + DELETE_EVENT,
    "Rename the next": NAMED_EVENTS + EARLIEST + "result = office_update_event("
    "event_id=event['event_id'], field='event_name', new_value={new_event_name!r})",
    "Cancel my next meeting with": EVENTS_WITH + EARLIEST + DELETE_EVENT,
    "If I haven't met with": "from datetime import datetime, timedelta\n"
    "email = office_find_people(name={name!r})[0]['email']\n"
    "events = office_list_events()\n"
    "met = [e for e in events if e['participant_email'] == email and {since!r} <= e['event_start'] < '2023-11-30']\n"
    "result = 'You have met'\n"
    "if not met:\n"
    "    slot = datetime(2023, 12, 1, 9, 0)\n"
    "    for e in sorted(events, key=lambda e: e['event_start']):\n"
    "        start = datetime.fromisoformat(e['event_start'])\n"
    "        end = start + timedelta(minutes=int(e['duration']))\n"
    "        if start < slot + timedelta(minutes=30) and end > slot:\n"
    "            slot = end\n"
    "    result = office_create_event(event_name='catch-up', participant_email=email, event_start=str(slot), duration='30')",
    "Cancel my meetings on": DAY_EVENTS
    + "events = [e for e in events if e['event_start'][11:16] {comparison} {time!r}]\n"
    + DELETE_EVENTS,
    "Cancel all future meetings": EVENTS_WITH + DELETE_EVENTS,
    "Cancel future": NAMED_EVENTS + DELETE_EVENTS,
    "Create a ": look_up("name") + "result = office_create_event(event_name={event_name!r}, "
    "participant_email={name_email!r}, event_start='{date} {time}:00', duration='{minutes}')",
    "Delete my last email": look_up("name")
    + "emails = office_list_emails(correspondent={name_email!r})\n"
    + LATEST
    + "result = office_delete_email(email_id=latest['email_id'])",
    "Delete all my emails": "email = office_find_people(name={name!r})[0]['email']\n"
    "emails = [m for m in office_list_emails(correspondent=email) if m['sent_datetime'][:10] >= {since!r}]\n"
    "result = [office_delete_email(email_id=m['email_id']) for m in emails]",
    "Send an email to": "email = office_find_people(name={name!r})[0]['email']\n"
    "result = office_send_email(recipient=email, subject={subject!r}, body={body!r})",
    "Reply to {name}'s last email": "email = office_find_people(name={name!r})[0]['email']\n"
    "emails = [m for m in office_list_emails(correspondent=email) if m['subject'] == {subject!r}]\n"
    + LATEST
    + "result = office_reply_email(email_id=latest['email_id'], "
    "body='Thanks for the update - I will get back to you tomorrow.')",
    "Forward all the emails from": "sender = office_find_people(name={name!r})[0]['email']\n"
    "to = office_find_people(name={recipient_name!r})[0]['email']\n"
    "result = []\n"
    "for m in office_list_emails(correspondent=sender):\n"
    "    if m['subject'] == {subject!r} and '2023-11-20' <= m['sent_datetime'][:10] <= '2023-11-26':\n"
    "        result.append(office_forward_email(email_id=m['email_id'], recipient=to))",
    "Forward the latest email about": look_up("recipient_name")
    + ABOUT
    + LATEST
    + "result = office_forward_email(email_id=latest['email_id'], recipient={recipient_name_email!r})",
    "Forward my most recent email": "sender = office_find_people(name={sender_name!r})[0]['email']\n"
    "emails = office_list_emails(correspondent=sender)\n"
    + LATEST
    + "to = office_find_people(name={recipient_name!r})[0]['email']\n"
    "result = office_forward_email(email_id=latest['email_id'], recipient=to)",
    "Forward the last email about": ABOUT + LATEST + "for name in [{recipient_name1!r}, {recipient_name2!r}]:\n"
    "    office_forward_email(email_id=latest['email_id'], recipient=office_find_people(name=name)[0]['email'])\n"
    "result = 'Forwarded'",
    "Reply to the latest email": look_up("sender_name")
    + "emails = office_list_emails(correspondent={sender_name_email!r})\n"
    + LATEST
    + "result = office_reply_email(email_id=latest['email_id'], body='Got it, thank you!')",
    "Update the status of": CUSTOMER
    + "result = office_update_customer(customer_id=customer['customer_id'], field='status', new_value={status!r})",
    "Delete {current_customer_name}": CUSTOMER + "result = office_delete_customer(customer_id=customer['customer_id'])",
    "Add {new_customer_name} as a new lead": look_up("assigned_to_first_name") + "result = office_add_customer("
    "customer_name={new_customer_name!r}, assigned_to_email={assigned_to_first_name_email!r}, status='Lead')",
    "Reassign {current_customer_name}": look_up("assigned_to_first_name")
    + CUSTOMER
    + "result = office_update_customer("
    "customer_id=customer['customer_id'], field='assigned_to_email', new_value={assigned_to_first_name_email!r})",
    "Reassign all of": OWNERS
    + "customers = office_list_customers(assigned_to_email=old, status='Lead', product_interest={product!r})\n"
    + REASSIGN_CUSTOMERS,
    "Give {new_assigned_to_first_name}": OWNERS
    + "customers = office_list_customers(assigned_to_email=old, product_interest={product!r})\n"
    "customers = [c for c in customers if c['status'] in ('Qualified', 'Proposal')]\n" + REASSIGN_CUSTOMERS,
    "Delete all of": "email = office_find_people(name={assigned_to_first_name!r})[0]['email']\n"
    "customers = office_list_customers(assigned_to_email=email, status={status!r}, product_interest={product!r})\n"
    "result = [office_delete_customer(customer_id=c['customer_id']) for c in customers]",
    "Move all customers that haven't": "result = 0\n"
    "for c in office_list_customers(status='Proposal', product_interest={product!r}):\n"
    "    if c['last_contact_date'] <= {since!r}:\n"
    "        office_update_customer(customer_id=c['customer_id'], field='status', new_value='Lost')\n"
    "        result += 1",
    "Move all of {name}'s tasks that are in progress": look_up("name")
    + "tasks = office_list_tasks(assigned_to_email={name_email!r}, list_name='In Progress')\n"
    + update_tasks("list_name", "'In Review'"),
    "Add a new task": "email = office_find_people(name={name!r})[0]['email']\n"
    "result = office_create_task(task_name={task_name!r}, board={board!r}, assigned_to_email=email, "
    "due_date={date!r}, list_name='Backlog')",
    "Move all of {name}'s overdue tasks": "email = office_find_people(name={name!r})[0]['email']\n"
    "tasks = [t for t in office_list_tasks(assigned_to_email=email, list_name='Backlog') if t['due_date'] < '2023-11-30']\n"
    + update_tasks("list_name", "'In Progress'"),
    "Move any of": look_up("name")
    + "tasks = office_list_tasks(assigned_to_email={name_email!r}, list_name='In Review')\n"
    + update_tasks("list_name", "'Completed'"),
    "{name_1} is sick": TWO_PEOPLE
    + "tasks = office_list_tasks(assigned_to_email=old, list_name='In Progress')\n"
    + update_tasks("assigned_to_email", "new"),
    "{name_1} is on vacation": "email = office_find_people(name={name_1!r})[0]['email']\n"
    "tasks = [t for t in office_list_tasks(assigned_to_email=email) if t['list_name'] == 'In Progress']\n"
    + update_tasks("list_name", "'Backlog'"),
    "Give all the overdue tasks": TWO_PEOPLE + "tasks = office_list_tasks(assigned_to_email=old, list_name='Backlog')\n"
    "tasks = [t for t in tasks if t['due_date'] < '2023-11-30']\n" + update_tasks("assigned_to_email", "new"),
    "Take {name_1}'s most urgent": TWO_PEOPLE
    + "tasks = office_list_tasks(assigned_to_email=old, list_name='Backlog')\n"
    "tasks = sorted(tasks, key=lambda t: t['due_date'])[:1]\n" + update_tasks("assigned_to_email", "new"),
}


def blocks_for(row, office):
    """The blocks that solve a task, given its row of the data set."""
    program = next(code for start, code in FAMILIES.items() if row["base_template"].startswith(start))
    return program.format(**literals(values_in(row), office)).split("\n---\n")


def values_in(row):
    pattern, seen = "", set()
    for fixed, name in re.findall(r"([^{]*)(?:\{(\w+)\})?", row["chosen_template"]):
        pattern += re.escape(fixed) + (f"(?P={name})" if name in seen else f"(?P<{name}>.+?)" if name else "")
        seen |= {name} - {""}
    return re.fullmatch(pattern, row["query"], re.DOTALL).groupdict()


def literals(values, office):
    """The task's values, and what an agent works out from them in its head."""
    found = dict(values)
    for name, text in values.items():
        if re.fullmatch(r"(?:sender_|recipient_)?name|assigned_to_first_name", name):
            found[f"{name}_email"] = office.email_of(text)
        elif name.endswith("_date"):
            found["date"] = datetime.strptime(f"{text} 2023 +0000", "%B %d %Y %z").date().isoformat()
        elif name == "next_day":
            found["date"] = str(TODAY + timedelta((WEEKDAYS.index(text.lower()) - TODAY.weekday() - 1) % 7 + 1))
        elif name.endswith("_time"):
            hour, _, minute = text.partition(":")
            found["time"] = f"{int(hour) + 12 * (int(hour) < 9):02}:{minute or '00'}"
        elif name in ("duration", "days", "weeks") and text.isdigit():
            found["since"] = str(TODAY - timedelta(int(text) * (7 if name == "weeks" else 1)))
        elif name == "duration":
            found["minutes"] = round(float(text.split()[0]) * (60 if "hour" in text else 1))
    found["comparison"] = "<" if values.get("before_or_after") == "before" else ">"
    found["event_lower"] = values.get("event_name", "").lower()
    found["status"] = values.get("new_status_natural_language", "").title()
    found["product"] = values.get("natural_language_product_interest", "").title()
    return found
