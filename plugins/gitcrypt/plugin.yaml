name: gitcrypt
version: 0.1.0
description: Decrypts the files that git-crypt has locked
filter:
  magic: "\0GITCRYPT\0"
  attributes: [git-crypt, "git-crypt-*"]
  sensitive: true
capabilities:
  secrets: [gitcrypt, gitcrypt-passphrase]
  programs:
    - argv: [gpg, --batch, --quiet, --skip-verify, --decrypt]
      read-only: true
    - argv: [gpg, --batch, --quiet, --skip-verify, --decrypt, --pinentry-mode=loopback, --passphrase-fd=0]
      read-only: true
