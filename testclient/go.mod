module kinship.dev/kinship/testclient

go 1.21
