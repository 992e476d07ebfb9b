"""The menu's "Sales": orders, bookings, money, mail, codes, extras and gift cards."""
