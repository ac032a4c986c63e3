"""Where does the time go? Lead time and adherence."""
