#!/bin/sh
# Reminders in Termux. Run it once, after `edge-agent init`. It needs the Termux:API app.
set -eu
agent=$(command -v edge-agent)
shell=$(command -v sh)
"$agent" set termux true

# Android runs a job every 15 minutes at best, so a reminder can be that late.
mkdir -p "$HOME/.termux" "$HOME/.shortcuts"
job="$HOME/.termux/edge-agent-tick"
printf '#!%s\nexec "%s" tick\n' "$shell" "$agent" >"$job"

# A button for Termux:Widget. It logs a brushing, and takes its reminder down.
button="$HOME/.shortcuts/Brushed"
printf '#!%s\n"%s" add && exec "%s" tick\n' "$shell" "$agent" "$agent" >"$button"

chmod 700 "$job" "$button"
termux-job-scheduler --job-id 8470 --script "$job" --period-ms 900000 --persisted true \
  --network none --battery-not-low false
