/* The parts of the page's data that no selection changes. */
#pragma once

#include "base/json.h"
#include "output/html/report.h"

/* Adds the members "title", "about", "notes", "firstEvent" and "events". */
void overview_write(const struct html_report *report, struct json *json);
