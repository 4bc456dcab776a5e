# shellcheck shell=sh
# What `make install` leaves, with no user made for it: activation, the watchdog, a clean stop.
units=/etc/systemd/system

cp -R /payload/tree/. /
echo 'locks = { on_shutdown = "release"; };' > /etc/lockbroker/lockbrokerd.conf
mkdir $units/lockbrokerd.service.d
printf '[Service]\nWatchdogSec=3\n' > $units/lockbrokerd.service.d/quick.conf
cat > $units/lockbrokerd-metrics.socket << END
[Socket]
ListenStream=127.0.0.1:9654
FileDescriptorName=metrics
Service=lockbrokerd.service
END
systemctl daemon-reload
systemctl start lockbrokerd.socket lockbrokerd-metrics.socket
test "$(property MainPID)" = 0
lockbroker run a -- true
printf 'GET /healthz HTTP/1.0\r\n\r\n' | nc -w 20 127.0.0.1 9654 | grep '^ok'
answers 'LOCK kept 10m KEEP' '^OK'

# A healthy daemon outlives the watchdog's span. A frozen one is replaced while its clients queue.
sleep 4
test "$(property NRestarts)" = 0
kill -STOP "$(property MainPID)"
answers 'LOCK kept' '^BUSY'
test "$(property NRestarts)" = 1

kill -KILL "$(pgrep --parent "$(property MainPID)")"
eventually logged err 'the private Redis ended'
eventually answers 'LOCK kept' '^BUSY'

# The private Redis outlasts the daemon's last releases.
echo 'LOCK held 10m' | nc 127.0.0.1 7654 > /tmp/held &
eventually grep '^OK' /tmp/held
systemctl stop lockbrokerd
test "$(property Result)" = success
answers 'LOCK held' '^OK'
