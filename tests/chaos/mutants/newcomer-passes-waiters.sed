s/fits and not first_waiter(key)/fits/
