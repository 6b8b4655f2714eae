"""The queries in SedonaDB's SQL. Their answers are the reference."""

import polars as pl
import sedonadb

from benchmarks.spatialbench import tables as given

PICKUP, DROPOFF = "ST_GeomFromWKB(t_pickuploc)", "ST_GeomFromWKB(t_dropoffloc)"
ZONE, BUILDING = "ST_GeomFromWKB(z_boundary)", "ST_GeomFromWKB(b_boundary)"
CENTRE = "ST_GeomFromText('POINT ({} {})')".format(*given.CENTRE)
TOWN, REGION = (f"ST_GeomFromText('{box.wkt}')" for box in (given.TOWN, given.REGION))
MONTH, DURATION = "DATE_TRUNC('month', t_pickuptime)", "t_dropofftime - t_pickuptime"


def _query(sql):
    def run(tables):
        database = sedonadb.connect()
        for name, path in tables._asdict().items():
            database.read_parquet(str(path)).to_view(name)
        return pl.DataFrame(database.sql(sql))

    return run


q1 = _query(f"""
    SELECT t_tripkey, ST_X({PICKUP}) AS x, ST_Y({PICKUP}) AS y, t_pickuptime,
        ST_Distance({PICKUP}, {CENTRE}) AS distance
    FROM trip WHERE ST_DWithin({PICKUP}, {CENTRE}, {given.RADIUS})
    ORDER BY distance, t_tripkey LIMIT {given.LIMIT}
""")
q2 = _query(f"""
    SELECT COUNT(*) AS trips FROM trip
    WHERE ST_Intersects({PICKUP}, (SELECT {ZONE} FROM zone WHERE z_name = '{given.COUNTY}' LIMIT 1))
""")
q3 = _query(f"""
    SELECT {MONTH} AS month, COUNT(t_tripkey) AS trips, AVG(t_distance) AS distance,
        AVG({DURATION}) AS duration, AVG(t_fare) AS fare
    FROM trip WHERE ST_DWithin({PICKUP}, {TOWN}, {given.TOWN_MARGIN})
    GROUP BY month ORDER BY month
""")
q4 = _query(f"""
    SELECT z_zonekey, z_name, COUNT(*) AS trips
    FROM zone JOIN (
        SELECT t_pickuploc FROM trip ORDER BY t_tip DESC, t_tripkey LIMIT {given.BEST_TIPS}
    ) AS best ON ST_Within({PICKUP}, {ZONE})
    GROUP BY z_zonekey, z_name ORDER BY trips DESC, z_zonekey
""")
q5 = _query(f"""
    SELECT c_custkey, c_name, {MONTH} AS month,
        ST_Area(ST_ConvexHull(ST_Collect_Agg({DROPOFF}))) AS area, COUNT(*) AS trips
    FROM trip JOIN customer ON t_custkey = c_custkey
    GROUP BY c_custkey, c_name, month HAVING trips > {given.FEW_TRIPS}
    ORDER BY area DESC, c_custkey, month LIMIT {given.LIMIT}
""")
q6 = _query(f"""
    SELECT z_zonekey, z_name, COUNT(t_tripkey) AS trips, AVG(t_distance) AS distance,
        AVG({DURATION}) AS duration
    FROM trip, zone WHERE ST_Intersects({REGION}, {ZONE}) AND ST_Within({PICKUP}, {ZONE})
    GROUP BY z_zonekey, z_name ORDER BY trips DESC, z_zonekey
""")
q7 = _query(f"""
    SELECT t_tripkey, t_distance, line, t_distance / NULLIF(line, 0) AS detour
    FROM (
        SELECT t_tripkey, t_distance,
            ST_Length(ST_MakeLine({PICKUP}, {DROPOFF})) / {given.DEGREES_A_METRE:f} AS line
        FROM trip
    )
    ORDER BY detour DESC NULLS LAST, t_distance DESC, t_tripkey LIMIT {given.LIMIT}
""")
q8 = _query(f"""
    SELECT b_buildingkey, b_name, COUNT(*) AS trips
    FROM trip JOIN building ON ST_DWithin({PICKUP}, {BUILDING}, {given.NEAR_BUILDING})
    GROUP BY b_buildingkey, b_name ORDER BY trips DESC, b_buildingkey LIMIT {given.LIMIT}
""")
q9 = _query(f"""
    WITH shapes AS (SELECT b_buildingkey AS id, {BUILDING} AS shape FROM building),
    pairs AS (
        SELECT a.id AS one, b.id AS other, ST_Area(a.shape) AS area, ST_Area(b.shape) AS other_area,
            ST_Area(ST_Intersection(a.shape, b.shape)) AS shared
        FROM shapes AS a JOIN shapes AS b ON a.id < b.id AND ST_Intersects(a.shape, b.shape)
    )
    SELECT *, CASE WHEN shared = 0 THEN 0.0 ELSE shared / (area + other_area - shared) END AS iou
    FROM pairs ORDER BY iou DESC, one, other LIMIT {given.LIMIT}
""")
q10 = _query(f"""
    SELECT z_zonekey, z_name, AVG({DURATION}) AS duration, AVG(t_distance) AS distance,
        COUNT(t_tripkey) AS trips
    FROM zone LEFT JOIN trip ON ST_Within({PICKUP}, {ZONE})
    GROUP BY z_zonekey, z_name ORDER BY duration DESC NULLS LAST, z_zonekey LIMIT {given.LIMIT}
""")
q11 = _query(f"""
    SELECT COUNT(*) AS trips
    FROM trip JOIN zone AS a ON ST_Within({PICKUP}, ST_GeomFromWKB(a.z_boundary))
        JOIN zone AS b ON ST_Within({DROPOFF}, ST_GeomFromWKB(b.z_boundary))
    WHERE a.z_zonekey != b.z_zonekey
""")
q12 = _query(f"""
    WITH points AS (SELECT t_tripkey, {PICKUP} AS point FROM trip),
    shapes AS (SELECT {BUILDING} AS shape FROM building)
    SELECT t_tripkey, AVG(ST_Distance(point, shape)) AS distance
    FROM points JOIN shapes ON ST_KNN(point, shape, {given.NEIGHBOURS}, FALSE)
    GROUP BY t_tripkey ORDER BY distance DESC, t_tripkey LIMIT {given.LIMIT}
""")
