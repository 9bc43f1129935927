mkdir -p folder tree/in
for name in there mover stayer occupied folder/in blocked replaced tree/in/leaf; do echo "$name" > "$name"; done
printf 'a\nb\n' > head
printf 'port 1\nport 2\n#debug on\nother\n' > conf
printf '# Port 22\nRoot yes\nKeep me\n' > values
printf 'a=1\nb=1\nb=3\n' > sysctl
ln -s elsewhere relinked
ln -s tree dirlink
