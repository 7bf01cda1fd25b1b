"""The situation of each corrected row, and the conditions on it under which a fault shows."""
