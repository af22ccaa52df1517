#!/usr/bin/env bash
# Usage: serve.sh postgres|mariadb|redis|rediss FOLDER PORT PASSWORD
#        serve.sh pgbouncer FOLDER PORT PASSWORD POSTGRES_PORT
# Becomes a throwaway server on loopback, for the user fibloop. Its data is in FOLDER, which the
# first run fills. The SQL servers offer TLS with FOLDER/server.crt, and rediss is a Redis that
# demands it. Redis also listens on FOLDER/socket. It exits with 77 if the server is not installed.
set -euo pipefail
exec 2>&1
kind=$1 port=$3 password=$4
cd "$2"
PATH=$PATH:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

need() { for program; do command -v "$program" >/dev/null || exit 77; done; }

make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
    -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout server.key -out server.crt
}

# PostgreSQL and PgBouncer refuse to run as root. If we die, SIGQUIT ends either of them, and makes
# PostgreSQL take its processes and memory along.
run=(setpriv --pdeathsig QUIT)
((EUID != 0)) || run+=(--reuid nobody --regid "$(id -g nobody)" --clear-groups)

case $kind in
  postgres)
    need initdb postgres openssl
    if [[ ! -d data ]]; then
      make_certificate
      echo "$password" >password
      ((EUID != 0)) || chown -R nobody .
      "${run[@]}" initdb data --username fibloop --pwfile password --auth scram-sha-256 \
        --encoding UTF8 --no-locale --no-sync
    fi
    exec "${run[@]}" postgres -D data -h 127.0.0.1 -p "$port" -k . -c fsync=off \
      -c ssl=on -c ssl_cert_file=../server.crt -c ssl_key_file=../server.key
    ;;
  pgbouncer)
    need pgbouncer
    echo "\"fibloop\" \"$password\"" >users
    cat >pgbouncer.ini <<END
[databases]
postgres = host=127.0.0.1 port=$5
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir = $PWD
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
END
    ((EUID != 0)) || chown -R nobody .
    exec "${run[@]}" pgbouncer pgbouncer.ini
    ;;
  mariadb)
    need mariadbd mariadb-install-db my_print_defaults openssl
    options=(--no-defaults --user="$(id -un)" --innodb-log-file-size=32M --skip-name-resolve)
    if [[ ! -d data ]]; then
      make_certificate
      mariadb-install-db "${options[@]}" --datadir=./data --skip-test-db --debug-no-sync
      cat >start.sql <<END
CREATE DATABASE IF NOT EXISTS fibloop CHARACTER SET utf8mb4;
GRANT ALL ON fibloop.* TO fibloop@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON fibloop.* TO fibloop@localhost IDENTIFIED BY '$password';
GRANT ALL ON *.* TO admin@'127.0.0.1' IDENTIFIED BY '$password' WITH GRANT OPTION;
END
    fi
    exec mariadbd "${options[@]}" --datadir="$PWD/data" --tmpdir="$PWD" --socket=socket \
      --bind-address=127.0.0.1 --port="$port" --init-file="$PWD/start.sql" --debug-no-sync \
      --innodb-flush-log-at-trx-commit=2 --ssl-cert="$PWD/server.crt" --ssl-key="$PWD/server.key"
    ;;
  redis | rediss)
    # The server and its file checker are one program, which goes by the name it is called by.
    # Debian's redis-server package adds only that name and a system service.
    need redis-check-rdb
    options=(--port "$port")
    if [[ $kind == rediss ]]; then
      need openssl
      [[ -f server.crt ]] || make_certificate
      options=(--port 0 --tls-port "$port" --tls-cert-file server.crt --tls-key-file server.key
        --tls-ca-cert-file server.crt --tls-auth-clients no)
    fi
    exec -a redis-server redis-check-rdb --bind 127.0.0.1 "${options[@]}" --unixsocket socket \
      --save '' --requirepass "$password"
    ;;
esac
