"""Running under systemd: the unit, installing it, and feeding its watchdog."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from edge_agent.config.home import Home
from edge_agent.errors import EdgeAgentError, InputError
from edge_agent.system.platform import is_plain_linux

UNIT = "edge-agent.service"
UNIT_FOLDER = Path("/etc/systemd/system")
_TEMPLATE = """\
[Unit]
Description=edge-agent: toothbrush log and reminders
Wants=bluetooth.service
After=bluetooth.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={python} -m edge_agent --home {home} run
User={user}
{groups}Restart=always
RestartSec=20
WatchdogSec=180
TimeoutStartSec=300
UMask=0077
Environment=DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/{user}/bus
# For a notify command: where the sound server is, and where GPIO's lgpio may make its pipe.
Environment=XDG_RUNTIME_DIR=/run/user/{user} LG_WD=/tmp

# /dev and /sys stay as the user has them, so that a command reaches the speaker, GPIO and LEDs.
ProtectSystem=strict
ProtectHome=read-only
ReadWritePaths={writable}
PrivateTmp=yes
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectProc=invisible
LockPersonality=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native
SystemCallErrorNumber=EPERM
# The three clock calls only ask if the time is synchronised: setting it needs a capability.
SystemCallFilter=@system-service adjtimex clock_adjtime clock_adjtime64

[Install]
WantedBy=multi-user.target
"""


def unit_text(home: Home) -> str:
    """It runs as the owner of the home folder, who must not be root."""
    _need_linux()
    import grp  # Windows has none

    folder = home.folder.resolve()
    if folder.stat().st_uid == 0:
        raise InputError(
            f"the service must not run as root, who owns {folder}; run `init` and this command "
            "as an ordinary user, without sudo"
        )
    has_group = any(group.gr_name == "bluetooth" for group in grp.getgrall())
    return _TEMPLATE.format(
        python=_quoted(sys.executable),
        home=_quoted(str(folder)).replace("$", "$$"),
        writable=_quoted(str(folder)),
        user=folder.stat().st_uid,
        groups="SupplementaryGroups=bluetooth\n" if has_group else "",
    )


def install(unit: str) -> None:
    _as_root("tee", str(UNIT_FOLDER / UNIT), text=unit)
    for step in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
        _as_root("systemctl", *step)


def uninstall() -> None:
    _need_linux()
    _as_root("systemctl", "disable", "--now", UNIT)
    _as_root("rm", str(UNIT_FOLDER / UNIT))
    _as_root("systemctl", "daemon-reload")


def tell_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            notify.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def _need_linux() -> None:
    if not is_plain_linux():
        raise EdgeAgentError(
            "the service needs Linux; here, have the system run `edge-agent tick` every 15 minutes"
        )


def _as_root(*command: str, text: str = "") -> None:
    if not shutil.which("systemctl"):
        raise EdgeAgentError("this system has no systemd; have it run `edge-agent run` at boot")
    words = [*["sudo"] * bool(os.geteuid()), *command]
    done = subprocess.run(words, input=text, text=True, capture_output=True)
    if done.returncode:
        raise EdgeAgentError(f"`{' '.join(words)}` failed: {' '.join(done.stderr.split())}")


def _quoted(path: str) -> str:
    if not path.isprintable():
        raise InputError(f"systemd cannot use the path {path!r}")
    return '"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))
