echo old | tee kept target target2 target3 saved > /dev/null
mkdir folder
ln -s target link
ln -s target3 unfollowed
